# yaml-language-server: $schema=../.p8/definitions.schema.json
# An agent with properties is also an entity: a table, here entities.task.
kind: agent
name: Task
description: Something that has to be done.
properties:
  name: { type: string }
  status: { type: string, enum: [open, done] }
  notes: { type: string }
required: [name, status]
