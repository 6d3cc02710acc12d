# yaml-language-server: $schema=../.p8/definitions.schema.json
kind: agent
name: Assistant
description: You answer questions about the user's tasks. Look them up, and be brief.
# The server needs OPENAI_API_KEY. With ANTHROPIC_API_KEY, write anthropic:claude-haiku-4-5.
model: openai:gpt-5-mini
entities: [Task]
