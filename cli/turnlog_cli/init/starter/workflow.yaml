# yaml-language-server: $schema=workflow.schema.json
description: Answers questions about orders.
examples:
  - Where is order 1001?
inputs:
  shop: Example Books
agents:
  helper:
    tools: ["tools:find_order"]  # the function find_order in tools.py
    instructions: |
      You help the customers of {{ inputs.shop }}.
      Look an order up before you say anything about it. Be brief.
steps: [helper]
produces: reply  # each answer is a chat message; without this line, it is a new version of one document
