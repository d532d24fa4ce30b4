"""The workflows that the browser tests talk to."""

WORKFLOWS = {
    "till.yaml": """
        agents:
          teller:
            instructions: teller
            model: priced
            tools: [{use: "tools:refund", approval: {by: owner, background: true}}]
        steps: [teller]
        produces: reply
    """,
    "hasty.yaml": """
        agents: {drafter: {instructions: drafter}}
        steps: [drafter, {approval: "Send it?", timeout: 0.001}]
        result: drafter
        produces: reply
    """,
    "triage.yaml": """
        agents: {checker: {instructions: "checker of {{ item }}"}}
        router: {fallback: decline}
        routes:
          check: {when: Many., steps: [{each: "range(inputs.count) | list", do: [checker]}], result: Checked.}
          decline: {when: Other., reply: We cannot help.}
        inputs: {count: 25}
    """,
    "trip.yaml": """
        description: Plans trips.
        examples: [Two days in Rome]
        threads: per_agent
        agents:
          finder: {instructions: finder, tools: ["tools:look_up"]}
          pricer: {instructions: pricer}
          writer: {instructions: writer}
        router: {first: full, fallback: full}
        routes:
          full: {when: New., steps: [finder, pricer, writer]}
          rebudget: {when: Money., steps: [pricer, writer]}
          clarify: {when: A question., steps: [writer], produces: reply}
    """,
    "shop.yaml": """
        agents:
          clerk: {instructions: clerk, asks: true, tools: [{use: "tools:refund", approval: true}]}
        steps: [clerk]
        produces: reply
    """,
    "claims.yaml": """
        threads: per_agent
        users: {see: [tools, threads], providers: [drip]}
        agents:
          assessor: {instructions: assessor, tools: ["tools:look_up", "tools:read_ledger"]}
          payer: {instructions: payer}
        steps: [assessor, {approval: "Is it fraud?", by: owner}, payer]
        result: assessor
        produces: reply
    """,
    "desk.yaml": """
        users: {inputs: [language]}
        inputs: {language: English}
        agents:
          greeter: {instructions: greeter, handoffs: [cashier]}
          cashier: {instructions: cashier, asks: true, tools: ["tools:read_ledger"]}
        steps: [greeter]
        produces: reply
    """,
    "survey.yaml": """
        agents:
          caller: {instructions: "caller {{ item }}", on_error: skip}
          chief: {instructions: chief, delegates: [checker]}
          checker: {instructions: checker}
        steps: [{each: range(200), do: [caller]}, chief]
        produces: reply
    """,
    "letter.yaml": """
        inputs: {lines: 3}
        agents:
          scribe: {instructions: "scribe to {{ inputs.reader }} in {{ inputs.lines + 1 }} lines"}
        steps: [scribe]
        notice: "{{ '**Unapproved**: too short' if scribe | length < 20 }}"
    """,
    "tools.py": '''
        def look_up(place: str) -> str:
            """Look a place up."""
            return f"Found {place}"

        def read_ledger() -> str:
            """Read the ledger."""
            raise RuntimeError("The ledger is locked")

        def refund(order: int, reason: str = "") -> str:
            """Refund an order."""
            return f"Refunded {order}"
    ''',
}
