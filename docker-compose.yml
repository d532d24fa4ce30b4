# Put two passwords and a model's key in .env, as .env.example shows, then: docker compose up -d
name: turnlog

x-image: &image
  image: turnlog:local
  pull_policy: never
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *image
  restart: unless-stopped
  # Longer than TURNLOG_SHUTDOWN_SECONDS.
  stop_grace_period: 30s
  depends_on:
    migrate: {condition: service_completed_successfully}
  volumes:
    - type: bind
      source: ${TURNLOG_WORKFLOWS:-/dev/null}
      target: /workflows
      read_only: true
      bind: {create_host_path: false}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/health/ready')"]
    interval: 10s
    timeout: 5s
    start_period: 30s

x-database: &database
  TURNLOG_DATABASE_URL: postgresql://turnlog:${POSTGRES_PASSWORD:?set it in .env, to the output of `openssl rand -hex 24`}@postgres/turnlog
  TURNLOG_DATABASE_CONNECTIONS:
  TURNLOG_DATABASE_TIMEOUT_SECONDS:

# A name with no value is passed on from .env or the shell.
x-common: &common
  TURNLOG_NATS_URL: nats://turnlog:${NATS_PASSWORD:?set it in .env, to the output of `openssl rand -hex 24`}@nats:4222
  TURNLOG_NATS_MAX_BYTES:
  TURNLOG_WORKFLOWS: ${TURNLOG_WORKFLOWS:+/workflows}
  TURNLOG_BUNDLED:
  TURNLOG_LOG_FORMAT: ${TURNLOG_LOG_FORMAT:-json}
  TURNLOG_LOG_LEVEL:
  TURNLOG_SHUTDOWN_SECONDS:
  OTEL_EXPORTER_OTLP_ENDPOINT:
  OTEL_EXPORTER_OTLP_HEADERS:

x-probes: &probes
  TURNLOG_METRICS_HOST: 0.0.0.0
  TURNLOG_METRICS_PORT: "8000"

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: turnlog
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [database]
    healthcheck:
      # Over TCP, because the server that the image runs during set-up listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=turnlog]
      interval: 2s
      start_period: 60s

  nats:
    image: nats:2.11-alpine
    restart: unless-stopped
    command: [--config, /etc/nats/turnlog.conf]
    configs: [{source: nats, target: /etc/nats/turnlog.conf}]
    volumes: ["nats:/data"]
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:8222/healthz"]
      interval: 2s
      start_period: 60s

  migrate:
    <<: *image
    build: .
    pull_policy: build
    command: [migrate]
    environment:
      <<: [*database, *common]
      TURNLOG_WORKFLOWS: ""
    networks: [default, database]
    depends_on:
      postgres: {condition: service_healthy}
      nats: {condition: service_healthy}

  gateway:
    <<: *service
    command: [gateway, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: [*database, *common]
      TURNLOG_CLIENT_TIMEOUT_SECONDS:
      TURNLOG_CORS_ORIGINS:
      TURNLOG_JWT_AUDIENCE:
      TURNLOG_JWT_CLIENTS:
      TURNLOG_JWT_ISSUER:
      TURNLOG_JWT_JWKS_URL:
      TURNLOG_JWT_OWNER:
      TURNLOG_JWT_REFUSE:
      TURNLOG_MAX_BACKLOG:
      TURNLOG_MAX_TURNS_PER_OWNER:
      TURNLOG_MAX_TURNS_PER_USER:
    networks: [default, database]
    ports: ["${TURNLOG_PUBLISH:-127.0.0.1:8000}:8000"]

  orchestrator:
    <<: *service
    command: [orchestrator]
    environment:
      <<: [*database, *common, *probes]
      TURNLOG_RETENTION:
      TURNLOG_WEBHOOK_TIMEOUT_SECONDS:
    networks: [default, database]

  agent-worker:
    <<: *service
    command: [worker]
    # Longer than a model call's default time-out: a stopping worker finishes its calls.
    stop_grace_period: 11m
    # Provider keys and tools' secrets can have any name, so workers get all of .env but the way to the database.
    env_file: [{path: .env, required: false}]
    environment:
      <<: [*common, *probes]
      POSTGRES_PASSWORD: ""
      TURNLOG_DATABASE_URL: ""
      OPENAI_API_KEY:
      OPENAI_BASE_URL:
      ANTHROPIC_API_KEY:
      GEMINI_API_KEY:
      GROQ_API_KEY:
      OPENROUTER_API_KEY:
      TURNLOG_PROVIDER:
      TURNLOG_MODEL:
      TURNLOG_ROUTER_MODEL:
    extra_hosts: ["host.docker.internal:host-gateway"]

configs:
  nats:
    content: |
      http: "127.0.0.1:8222"
      jetstream: {store_dir: /data}
      authorization: {user: turnlog, password: "${NATS_PASSWORD:-}"}

networks:
  database: {internal: true}

volumes:
  postgres:
  nats:
