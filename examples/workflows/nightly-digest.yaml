# A nightly job in every tenant. Each run belongs to that tenant's service user, so one query with no filter counts each
# tenant's own tickets. Ticket is defined in examples/roastery.
kind: schedule
name: nightly-digest
workflow: ticket-digest
cron: "0 2 * * *"
timezone: Europe/Dublin
tenants: all
---
kind: workflow
name: ticket-digest
steps:
  # The day is the one that the run was due on, even if it starts late. A run started by hand takes today.
  - id: count
    sql: |
      select (coalesce({{run.$scheduled_at ?? null}}::timestamptz, now()) at time zone 'Europe/Dublin')::date as name,
             count(*) as open_tickets
      from entities.ticket
      where status = 'open'

  - id: store
    needs: [count]
    save: { entity: Digest, records: "{{steps.count.result}}" }
output: "{{steps.count.result.0}}"
---
kind: agent
name: Digest
description: How many tickets were open on a day.
visibility: tenant
properties:
  name: { type: string, description: The day. }
  open_tickets: { type: integer }
required: [name, open_tickets]
