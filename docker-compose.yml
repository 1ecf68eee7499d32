# Reads its host name, certificate and passwords from .env, and has no default for any. See docs/operations.md.
name: chartreview

x-confined: &confined
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: { driver: local } # which rotates

x-services: &services
  DATABASE_URL: postgres://chartreview:${DATABASE_PASSWORD:?}@postgres:5432/chartreview
  REDIS_URL: redis://:${REDIS_PASSWORD:?}@redis:6379/0

x-app: &app
  <<: *confined
  build: .
  user: "1000:1000"
  init: true
  environment: *services
  env_file: [{ path: chartreview.env, required: false }]
  volumes: [&imports "${IMPORT_DIRECTORY:-imports}:/imports:ro"] # by default, an empty volume
  networks: [inside]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  healthcheck: # each round of reconciling touches this file
    test: find /data/tmp/reconciled -mmin -1 | grep -q .
    interval: 10s
    start_period: 2m

services:
  proxy:
    <<: *confined
    build: { context: ., target: proxy }
    command: caddy run --config /etc/caddy/Caddyfile --adapter caddyfile
    user: ${TLS_KEY_OWNER:-1000}
    cap_add: [NET_BIND_SERVICE] # the image's program asks for it, and does not start without
    environment:
      LISTEN: "0.0.0.0"
      PORT: "8443"
      HEALTH_PORT: "8080"
      UPSTREAM: web:8000
      CERTIFICATE: /run/secrets/certificate
      KEY: /run/secrets/key
      XDG_CONFIG_HOME: /tmp
      XDG_DATA_HOME: /tmp
    secrets: [certificate, key]
    ports: ["443:8443"]
    networks: [outside]
    depends_on: [web]
    healthcheck: { test: "wget -q -O /dev/null http://127.0.0.1:8080/", interval: 10s }

  web:
    <<: *app
    command: serve --host 0.0.0.0 --port 8000 --no-worker
    environment:
      <<: *services
      CHARTREVIEW_HOSTS: ${SITE_NAME:?}
      CHARTREVIEW_BEHIND_TLS_PROXY: "true"
    volumes: ["web:/data", *imports]
    networks: [outside, inside]
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      start_period: 2m

  worker:
    <<: *app
    command: worker
    cpu_shares: 128 # so that it gives way to the others, which have 1024
    stop_grace_period: 30s
    deploy:
      replicas: ${WORKERS:-2}

  reconciler:
    <<: *app
    command: reconcile

  postgres:
    <<: *confined
    build: { context: ., target: database }
    # By default its log would quote a statement that failed, with the notes in it.
    command: postgres -c log_min_error_statement=panic -c log_error_verbosity=terse -c max_connections=200
    user: postgres
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
      DATABASE_PASSWORD: ${DATABASE_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]
    tmpfs: [/tmp, "/var/run/postgresql:mode=1777"]
    shm_size: 256m
    networks: [inside]
    healthcheck: # connects as the application does, since pg_isready passes without its role and database
      test: PGPASSWORD="$$DATABASE_PASSWORD" psql -h 127.0.0.1 -p 5432 -U chartreview -d chartreview -c 'SELECT 1'
      interval: 3s
      retries: 20

  redis: # holds only the ids of jobs, which the reconciler sends again, so it keeps nothing
    <<: *confined
    image: redis:7
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?}"]
    user: redis
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    networks: [inside]
    healthcheck: { test: redis-cli -p 6379 ping | grep -q PONG, interval: 3s, retries: 20 }

networks:
  outside:
  inside: { internal: true }

volumes:
  web:
  postgres:
  imports:

secrets:
  certificate: { file: "${TLS_CERTIFICATE:?}" }
  key: { file: "${TLS_KEY:?}" }
