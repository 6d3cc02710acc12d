# yaml-language-server: $schema=../.p8/definitions.schema.json
kind: workflow
name: close-task
input:
  type: object
  properties:
    name: { type: string }
  required: [name]
steps:
  # Waits for a person or a program, also across restarts of the server.
  - id: confirm
    signal: true

  - id: close
    needs: [confirm]
    sql:
      write: true
      statement: update entities.task set status = 'done' where name = {{run.name}} returning name, status
output: "{{steps.close.result}}"
