# `make up` writes the secrets to .env and starts this. See docs/operations.md.
name: holdout-jobs

x-settings: &settings
  JOBS_BROKER: redis://:${REDIS_PASSWORD:?run make up}@redis:6379/0
  JOBS_STORE: s3://holdout/store
  JOBS_LEASE_SECONDS: ${JOBS_LEASE_SECONDS:-}
  JOBS_SHARD_SECONDS: ${JOBS_SHARD_SECONDS:-}
  JOBS_MAX_ATTEMPTS: ${JOBS_MAX_ATTEMPTS:-}
  JOBS_ALLOW_MODEL_CODE: ${JOBS_ALLOW_MODEL_CODE:-}
  JOBS_VERIFY_SECONDS: ${JOBS_VERIFY_SECONDS:-}
  JOBS_VERIFY_DEPTH: ${JOBS_VERIFY_DEPTH:-}
  AWS_ENDPOINT_URL: http://store:9000
  AWS_ACCESS_KEY_ID: holdout
  AWS_SECRET_ACCESS_KEY: ${STORE_PASSWORD:?run make up}
  AWS_DEFAULT_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"

x-program: &program
  # Each service builds for itself, from one cache. Services that shared an image name would race to tag it.
  build: {context: ., target: cpu}
  environment: *settings
  init: true
  restart: unless-stopped # a worker that takes no more work exits with 1, and counts on this
  stop_grace_period: 2m # a worker finishes its message
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    redis: {condition: service_healthy}
    bucket: {condition: service_completed_successfully}

services:
  redis:
    image: ${REDIS_IMAGE:-docker.io/library/redis:8-alpine}
    command: [redis-server, --appendonly, "yes", --requirepass, "${REDIS_PASSWORD:?run make up}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run make up}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
    ports: ["127.0.0.1:${REDIS_PORT:-6379}:6379"]
    volumes: ["redis:/data"]
    restart: unless-stopped

  store:
    image: ${STORE_IMAGE:-docker.io/pgsty/silo:RELEASE.2026-11-12T00-00-00Z}
    command: [server, /data]
    environment:
      MINIO_ROOT_USER: holdout
      MINIO_ROOT_PASSWORD: ${STORE_PASSWORD:?run make up}
      MINIO_UPDATE: "off"
    ports: ["127.0.0.1:${STORE_PORT:-9000}:9000"]
    volumes: ["store:/data"]
    restart: unless-stopped

  bucket:
    <<: *program
    command: [python, -m, worker, bucket] # it waits for the store itself
    restart: "no"
    healthcheck: {disable: true}
    depends_on: [store]

  cpu:
    <<: *program
    command: [python, -m, worker, cpu]

  gpu: # with no GPU it infers on its CPU; compose.gpu.yaml reserves one
    <<: *program
    build: {context: ., target: inference}
    command: [python, -m, worker, gpu]

  reduce:
    <<: *program
    command: [python, -m, worker, reduce]

  beat:
    <<: *program
    command: [python, -m, worker, beat]
    environment:
      <<: *settings
      JOBS_LISTEN_ADDRESS: 0.0.0.0
    ports: ["127.0.0.1:${METRICS_PORT:-9808}:9808"]
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 9808), 5)"]

  flower:
    <<: *program
    command: [python, -m, worker, flower]
    environment:
      JOBS_BROKER: redis://:${REDIS_PASSWORD:?run make up}@redis:6379/0
      JOBS_FLOWER_AUTH: operator:${FLOWER_PASSWORD:?run make up}
      JOBS_LISTEN_ADDRESS: 0.0.0.0
    ports: ["127.0.0.1:${FLOWER_PORT:-5555}:5555"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:5555/healthcheck', timeout=5)"]

  jobs: # STUDY=path docker compose run --rm jobs submit positive-holdout
    <<: *program
    profiles: [cli]
    entrypoint: [holdout-jobs]
    command: [--help]
    user: ${HOST_USER:-10001} # so that you own what it writes
    volumes:
      # In the short form, a relative path with no ./ before it would be taken for a volume's name.
      - type: bind
        source: ${STUDY:-.}
        target: /study
        bind: {create_host_path: false} # a mistyped path is an error, and not a new empty folder
    restart: "no"
    healthcheck: {disable: true}

  rating: # STUDY=path docker compose up --detach rating. See docs/rating.md
    <<: *program
    profiles: [rating]
    entrypoint: [holdout-jobs, rate, serve]
    command: >-
      ${RATING_OPTIONS:---study study.toml --manifest sample/manifest.csv --clips clips}
      --host 0.0.0.0 --url ${RATING_URL:-http://127.0.0.1:${RATING_PORT:-8765}}
    environment: {} # raters reach it, so it gets no key to the store or the broker
    depends_on: []
    user: ${HOST_USER:-10001}
    volumes:
      - type: bind
        source: ${STUDY:-.}
        target: /study
        bind: {create_host_path: false}
    ports: ["127.0.0.1:${RATING_PORT:-8765}:8765"]
    stop_grace_period: 10s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8765/', timeout=5)"]

volumes:
  redis:
  store:
