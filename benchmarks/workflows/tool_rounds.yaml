description: One agent, whose model asks for 10 rounds of 3 tool calls and then answers.
agents:
  clerk:
    instructions: You are the clerk of a travel planning team.
    tools: ["fares:fare"]
steps: [clerk]
produces: reply
