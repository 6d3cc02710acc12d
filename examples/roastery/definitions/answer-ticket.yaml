kind: workflow
name: answer-ticket
input:
  type: object
  properties:
    ticket: { type: string }
  required: [ticket]
steps:
  # Runs inside Postgres, as the user who started the run. The value is bound, never spliced.
  - id: ticket
    sql: select name, customer, order_number, message from entities.ticket where name = {{run.ticket}}

  - id: order
    needs: [ticket]
    rest:
      url: http://127.0.0.1:8781/orders/{{steps.ticket.result.0.order_number}}

  - id: resolve
    needs: [order]
    agent: Resolution
    input: |
      Ticket: {{steps.ticket.result.0.name}}
      Customer: {{steps.ticket.result.0.customer}}
      Coffee: {{steps.order.result.sku}}
      Bags: {{steps.order.result.bags}}
      Message: {{steps.ticket.result.0.message}}

  # The update and the step's status commit together, so it happens exactly once.
  - id: record
    needs: [resolve]
    sql:
      write: true
      statement: |
        update entities.ticket set status = 'answered', reply = {{steps.resolve.result.reply}}
        where name = {{run.ticket}}
        returning name, status
output:
  ticket: "{{run.ticket}}"
  action: "{{steps.resolve.result.action}}"
  reply: "{{steps.resolve.result.reply}}"
