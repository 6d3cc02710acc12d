# yaml-language-server: $schema=../.p8/definitions.schema.json
kind: workflow
name: add-task
input:
  type: object
  properties:
    name: { type: string }
  required: [name]
steps:
  # Runs inside Postgres, as the user who started the run. The value is bound, never spliced.
  - id: add
    sql:
      write: true
      statement: insert into entities.task (name, status) values ({{run.name}}, 'open') on conflict do nothing

  - id: count
    needs: [add]
    sql: select count(*) as open from entities.task where status = 'open'
output:
  task: "{{run.name}}"
  open_tasks: "{{steps.count.result.0.open}}"
