# A Redis Cluster under the kernel's own CPU limits, MariaDB behind it, and hotshard against both.
#
#   docker compose -f docker/compose.yaml run --rm hotshard    # leaves a report in reports/
#   docker compose -f docker/compose.yaml down

x-redis: &redis
  image: ${HOTSHARD_IMAGE:-hotshard}
  entrypoint: [redis-server, /lab/redis.conf]
  volumes: [./lab:/lab:ro]
  # 10% of a core. With `cpus: 0.1` the period is 100 ms, and a busy node stalls for 90 of them.
  cpu_period: 20000
  cpu_quota: 2000

# The first node builds the image that the rest use.
x-later-redis: &later-redis
  <<: *redis
  depends_on: [redis-1]

services:
  redis-1:
    <<: *redis
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args: [RUST_IMAGE, BASE_IMAGE]
  redis-2: *later-redis
  redis-3: *later-redis
  redis-4: *later-redis
  redis-5: *later-redis
  redis-6: *later-redis

  origin:
    image: ${HOTSHARD_IMAGE:-hotshard}-origin
    build:
      context: lab
      dockerfile: origin.Dockerfile
      args: [BASE_IMAGE]
    healthcheck:
      test: [CMD, mariadb, --host=127.0.0.1, --user=shop, shop, --execute=SELECT 1]
      interval: 2s
      retries: 60

  hotshard:
    image: ${HOTSHARD_IMAGE:-hotshard}
    # Only until play.sh has become the owner of the reports folder.
    user: root
    init: true
    entrypoint: [/lab/play.sh]
    command: [run, /lab/sale.yaml]
    environment: [CAPACITY]
    volumes:
      - ./lab:/lab:ro
      - ${HOTSHARD_REPORTS:-../reports}:/work/reports
    depends_on:
      redis-1: &started {condition: service_started}
      redis-2: *started
      redis-3: *started
      redis-4: *started
      redis-5: *started
      redis-6: *started
      origin: {condition: service_healthy}

# The servers have no passwords, so no port is published and the network has no way out.
networks:
  default:
    internal: true
