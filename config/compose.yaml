# nsjudge on one host, with Docker Engine 28 or later on cgroup v2. See docs/deployment.md.
name: nsjudge

x-common: &common
  build:
    context: ..
    dockerfile: config/Dockerfile
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges=true]

x-jails: &jails
  <<: *common
  # Only the entry point is root. It hands over the cgroup, and then gives these up.
  user: root
  cap_add: [CHOWN, SETGID, SETUID]
  cgroup: private
  security_opt:
    - no-new-privileges=true
    # Each test gets a cgroup below the container's.
    - writable-cgroups=true
    # The default profiles refuse new namespaces, mounts and pivot_root.
    - seccomp=unconfined
    - apparmor=unconfined
    # A jail cannot mount its own /proc while parts of the container's are covered.
    - systempaths=unconfined

services:
  redis:
    <<: *common
    command: [redis-server, /etc/nsjudge/redis.conf]
    network_mode: none
    volumes:
      - socket:/run/nsjudge
      - redis:/var/lib/nsjudge/redis
    healthcheck:
      test: [CMD-SHELL, redis-cli -s /run/nsjudge/redis.sock ping | grep -q PONG]
      interval: 5s
      start_period: 5m
    stop_grace_period: 60s

  api:
    <<: *common
    command: [nsjudge, api, --host, 0.0.0.0]
    ports: ["127.0.0.1:8080:8080"]
    volumes:
      - socket:/run/nsjudge
      - server:/var/lib/nsjudge/server
      - api-cache:/var/cache/nsjudge
    depends_on:
      redis: {condition: service_healthy}

  worker:
    <<: *jails
    command: [nsjudge, worker]
    network_mode: none
    volumes:
      - socket:/run/nsjudge
      - server:/var/lib/nsjudge/server
      - toolchains:/var/lib/nsjudge/toolchains:ro
      - worker-cache:/var/cache/nsjudge
    depends_on:
      redis: {condition: service_healthy}
    # Above drain_seconds + 15.
    stop_grace_period: 90s

  # docker compose run --rm install kotlin python+numpy
  install:
    <<: *jails
    profiles: [tools]
    restart: "no"
    entrypoint: [entrypoint, nsjudge, languages, install]
    # Package managers keep caches there, and some build there.
    environment: {HOME: /tmp}
    tmpfs: ["/tmp:exec"]
    volumes:
      - toolchains:/var/lib/nsjudge/toolchains
      - worker-cache:/var/cache/nsjudge

volumes:
  socket:
  redis:
  server:
  toolchains:
  api-cache:
  worker-cache:
