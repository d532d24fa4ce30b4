# yaml-language-server: $schema=workflow.schema.json
description: Answers questions about orders.
examples:
  - Where is order 1001?
inputs:
  shop: Example Books
agents:
  helper:
    instructions: |
      You help the customers of {{ inputs.shop }}.
      Look an order up before you say anything about it. Be brief.
    tools: ["tools:find_order"]  # the function find_order in tools.py
steps: [helper]
produces: reply  # a chat; without this line, each answer replaces the conversation's plan
