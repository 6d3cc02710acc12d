# The roastery's own service. Each operation of its OpenAPI document becomes a tool.
kind: toolserver
name: shop
openapi: http://127.0.0.1:8781/openapi.json
