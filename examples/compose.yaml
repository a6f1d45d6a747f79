# Qdrant, one MCP server for a team, and a GPU worker. From the repository's root:
#
#   export QDRANT_API_KEY=$(openssl rand -hex 24) LEXPAND_TOKEN=$(openssl rand -hex 24)
#   docker compose -f examples/compose.yaml up --build
#
# Clients connect to http://localhost:8000/mcp with "Authorization: Bearer $LEXPAND_TOKEN". For other machines, put a
# proxy with TLS in front, and add "--allow-host", NAME to the server's command.

name: lexpand

x-lexpand: &lexpand
  build:
    context: ..
    dockerfile: examples/Dockerfile
  depends_on: [qdrant]
  restart: unless-stopped

x-index: &index
  LEXPAND_INDEX: http://qdrant:6333
  QDRANT_API_KEY: ${QDRANT_API_KEY:?set it to a secret}

services:
  qdrant:
    image: qdrant/qdrant:v1.21.0
    environment:
      QDRANT__SERVICE__API_KEY: ${QDRANT_API_KEY:?set it to a secret}
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes: [qdrant:/qdrant/storage]
    restart: unless-stopped

  server:
    <<: *lexpand
    command: [serve, --http, "0.0.0.0:8000", --no-worker]
    environment:
      <<: *index
      LEXPAND_TOKEN: ${LEXPAND_TOKEN:?set it to a secret}
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://localhost:8000/health')"]

  worker:
    <<: *lexpand
    command: [worker, --watch]
    environment: *index
    volumes: [models:/home/lexpand/.cache]
    # Without these lines, the worker runs on the CPU.
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

volumes:
  qdrant:
  models:
