# An agent with properties is also a table: this one is entities.ticket.
kind: agent
name: Ticket
description: A customer's message about an order.
visibility: tenant
properties:
  name: { type: string, description: "The ticket's number, such as T-1001." }
  customer: { type: string }
  order_number: { type: integer }
  message: { type: string }
  status: { type: string, enum: [open, answered] }
  reply: { type: string }
required: [name, customer, order_number, message, status]
---
# Its answer is checked against these properties, and saved in entities.resolution.
kind: agent
name: Resolution
description: |
  You settle complaints for Harbour Roastery, which sells coffee by post.
  Look up the stock of the coffee that was ordered. If there are enough bags, replace the order.
  If not, refund it, and say when the next roast is. Write to the customer in two friendly sentences.
tools:
  - { server: shop, tools: [getStock] }
properties:
  name: { type: string, description: The ticket's number. }
  action: { type: string, enum: [replace, refund] }
  reply: { type: string, description: What the customer will read. }
required: [name, action, reply]
---
# Without properties, an agent answers in text.
kind: agent
name: Shopkeeper
description: You answer questions about the stock of Harbour Roastery. Look it up, and be brief.
tools:
  - { server: shop, tools: [getStock] }
