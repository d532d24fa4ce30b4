description: One agent for each of 100 towns, all at once.
agents:
  scout:
    instructions: You are the scout of a travel planning team.
    input: "{{ message }} Town {{ town }}."
steps:
  - {each: "range(100) | list", as: town, do: [scout], max: 100, concurrency: 100}
result: "{{ scout | last }}"
produces: reply
