description: A code agent that records 10 steps, one after another, and calls no model.
agents:
  clerk: {run: "fares:list_fares"}
steps: [clerk]
produces: reply
