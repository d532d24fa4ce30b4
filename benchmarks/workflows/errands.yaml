description: One agent, which calls the tools that the message names.
agents:
  runner:
    instructions: You are the runner of errands.
    model: runner
    tools:
      - tools:quick
      - tools:slow
      - tools:slow_async
      - tools:block
      - tools:hold_gil
      - tools:crash
      - {use: "tools:hang", timeout: 3s}
steps: [runner]
produces: reply
