# A saga with a human sign-off. It reserves the coffee and takes the payment, then waits for an admin, with no process
# running. If the admin refuses, nobody answers in two days or the run is cancelled, both are undone, latest first.
kind: workflow
name: fulfil-order
input:
  type: object
  properties:
    order: { type: integer }
  required: [order]
steps:
  - id: order
    rest: http://127.0.0.1:8781/orders/{{run.order}}

  - id: reserve
    needs: [order]
    rest:
      url: http://127.0.0.1:8781/reservations
      method: POST
      body: { order: "{{run.order}}", sku: "{{steps.order.result.sku}}", bags: "{{steps.order.result.bags}}" }
    compensate_with: release

  - id: charge
    needs: [reserve]
    rest:
      url: http://127.0.0.1:8781/payments
      method: POST
      body: { order: "{{run.order}}", eur: "{{steps.order.result.total_eur}}" }
    compensate_with: refund

  # Whoever started the run cannot answer. The approver is shown `input`, and nothing else of the run.
  - id: sign_off
    needs: [charge]
    signal: true
    approvers: [admin]
    input: "{{steps.order.result}}"
    timeout: 2d
    output_schema:
      type: object
      properties:
        approved: { type: boolean }
        reason: { type: string }
      required: [approved]

  - id: ship
    needs: [sign_off]
    when: "{{steps.sign_off.result.approved}}"
    rest: { url: "http://127.0.0.1:8781/shipments", method: POST, body: { order: "{{run.order}}" } }

  - id: refuse
    needs: [sign_off]
    when: not {{steps.sign_off.result.approved}}
    fail: "Order {{run.order}} was refused: {{steps.sign_off.result.reason ?? 'no reason given'}}"

  # These two run only to undo. They go by the idempotency key, since a call that timed out has no result.
  - id: release
    rest: { url: "http://127.0.0.1:8781/reservations/{{steps.reserve.idempotency_key}}", method: DELETE }

  - id: refund
    rest: { url: "http://127.0.0.1:8781/payments/{{steps.charge.idempotency_key}}", method: DELETE }
output: { shipped: "{{run.order}}" }
