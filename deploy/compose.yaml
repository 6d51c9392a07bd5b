# The pages, the collector and a scheduled ingest on Postgres. docs/team.md has the steps.
name: inference-events

x-program: &program
  build: { context: .., dockerfile: deploy/Dockerfile }
  restart: unless-stopped
  depends_on:
    postgres: { condition: service_healthy }
  environment:
    INFERENCE_EVENTS_DB: postgresql://events@postgres/events
    PGPASSWORD: ${PGPASSWORD:?set it in deploy/.env}
    INFERENCE_EVENTS_WRITE_KEY: ${INFERENCE_EVENTS_WRITE_KEY:?set it in deploy/.env}
    INFERENCE_EVENTS_READ_KEY: ${INFERENCE_EVENTS_READ_KEY:?set it in deploy/.env}
    INFERENCE_EVENTS_RECORD_KEY:
    INFERENCE_EVENTS_HASH_KEY:
    INFERENCE_EVENTS_KEEP_NAMES:
    INFERENCE_EVENTS_NOTIFY:
  volumes:
    - state:/var/lib/inference-events # The settings file and the warehouse.
    - ${GAMES:?set it in deploy/.env}:/srv/games:ro

services:
  serve:
    <<: *program
    # Your TLS proxy on the host arrives from an address of Docker's own network.
    command: [inference-events, serve, --host, 0.0.0.0, --proxy, 172.16.0.0/12]
    ports: ["127.0.0.1:8000:8000"]
    stop_grace_period: 30s
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')

  ingest:
    <<: *program
    command: [inference-events, ingest, /srv/games, --every, 10m]

  postgres:
    image: postgres:15 # The pg_dump of our image cannot back up a newer one.
    restart: unless-stopped
    environment:
      POSTGRES_USER: events
      POSTGRES_PASSWORD: ${PGPASSWORD:?set it in deploy/.env}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, events]
      interval: 5s

volumes:
  state:
  postgres:
