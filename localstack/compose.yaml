name: percolate

services:
  localstack:
    image: localstack/localstack
    ports: ["127.0.0.1:4566:4566"]
    environment:
      LOCALSTACK_AUTH_TOKEN: ${LOCALSTACK_AUTH_TOKEN:?LocalStack needs an auth token}
      DISABLE_EVENTS: "1"
      # Functions run in containers of their own, which have to reach Postgres.
      LAMBDA_DOCKER_NETWORK: percolate_default
      # The bundles hold no native code, so they run on any processor.
      LAMBDA_IGNORE_ARCHITECTURE: "1"
    volumes: ["/var/run/docker.sock:/var/run/docker.sock"]

  # In place of Aurora, which LocalStack offers only in paid plans.
  postgres:
    image: pgvector/pgvector:pg18
    ports: ["127.0.0.1:54320:5432"]
    environment:
      POSTGRES_DB: percolate
      POSTGRES_PASSWORD: local-only
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 2s
      retries: 30
