"""The workflows of the scenarios."""

POLICIES = ("shared", "per_agent", "fork_per_agent")
WORKFLOWS = {
    "tools.py": '''
        import asyncio

        from turnlog import ToolContext, ToolError

        def price(item: str, count: int = 1) -> dict:
            """What some items cost."""
            if item == "moon":
                raise ToolError("It is not for sale.")
            return {"item": item, "each": 40 / count}

        async def show(context: ToolContext) -> ToolContext:
            await asyncio.sleep(0)
            return context

        def pay(amount: int) -> str:
            return f"Paid {amount}."

        def verdict(score: int) -> dict:
            if score > 5:
                raise ToolError("A score is at most 5.")
            return {"score": score}
    ''',
    "trip.yaml": """
        inputs: {tone: plain, language: English, size: short}
        agents:
          finder: {instructions: finder, keep: 2, temperature: 0.3, max_tokens: 77}
          writer: {instructions: "writer {{ inputs.tone }} {{ inputs.language }} {{ inputs.size }}", retries: 1}
        router: {first: full, one_shot: [full, offtopic], fallback: full}
        routes:
          full: {when: New., steps: [finder, writer]}
          edit: {when: A change., steps: [writer]}
          clarify: {when: A question., steps: [writer], produces: reply}
          offtopic: {when: Else., reply: Only trips.}
    """,
    "steps.yaml": """
        agents:
          a: {instructions: a}
          b: {instructions: b}
          c: {instructions: c}
          spare: {instructions: spare, on_error: skip, retries: 0}
          judge:
            instructions: judge
            retries: 1
            output: {type: object, properties: {ok: {type: boolean}}, required: [ok]}
          scorer: {instructions: scorer, finish: "tools:verdict"}
          clerk:
            instructions: clerk
            tools: ["tools:price", "tools:show", {use: "tools:pay", approval: {if: arguments.amount > 50}}]
        routes:
          loop:
            when: x
            steps: [{loop: [a, judge], until: judge.ok, max: 2}, {if: judge.ok, then: b, else: c}]
            result: "{{ a }} {{ b }} {{ c }}"
            notice: "{% if not judge.ok %}Unapproved.{% endif %}"
          parallel: {when: x, steps: [{parallel: [[a, b], {loop: c, max: 2}]}, judge]}
          skip: {when: x, steps: [{loop: spare, max: 2}, {if: not spare, then: a}], result: a}
          judge: {when: x, steps: judge}
          score: {when: x, steps: scorer, notice: "{{ scorer.score }} of 5"}
          clerk: {when: x, steps: clerk, produces: reply}
          gate: {when: x, steps: [a, {approval: "Send {{ a }}?"}, b]}
          gates: {when: x, steps: [{parallel: [{approval: A?, timeout: 1h}, {approval: B?, timeout: 2h}]}, b]}
    """,
    "chat.yaml": "{agents: {helper: {instructions: helper}}, steps: helper, produces: reply}",
    **{
        f"long_{policy}.yaml": f"threads: {policy}"
        + """
history: {tokens: 1500}
agents:
  finder: {instructions: finder, keep: all, remember: true, reads: [], tools: "tools:price"}
  writer: {instructions: writer, retries: 0, input: "{{ task }} / {{ refinements | join(' / ') }}"}
  explainer: {instructions: explainer, reads: []}
routes:
  write: {when: x, steps: [finder, writer]}
  ask: {when: x, steps: explainer, produces: reply}
"""
        for policy in POLICIES
    },
}
