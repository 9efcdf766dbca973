# The cluster promotes a replica two to three seconds after its primary is killed, at a different
# moment in each trial. What callers see meanwhile, and for how long after, is up to the client.
name: client-failover
description: One failover, as six client libraries meet it with their default settings.

redis: {shards: 3, replicas: 1, config: {cluster-node-timeout: 1000}}

apps: {instances: 4}

keys: {pattern: product:$id, count: 10000, size: 200B}

phases: {name: steady, duration: 9s, rate: 200}

faults: {at: 1s, kill: hot-primary}

mitigations:
  - {name: go-redis, set: {apps.client: go-redis}}    # reads the slot map once a minute
  - {name: lettuce, set: {apps.client: lettuce}}      # leaves commands queued for the dead node
  - {name: glide, set: {apps.client: glide}}          # times out until the promotion
  - {name: ioredis, set: {apps.client: ioredis}}      # retries for a second
  - {name: jedis, set: {apps.client: jedis}}          # retries for about five seconds
  - {name: redis-py, set: {apps.client: redis-py}}    # retries for about four

slo: {success: 99%}
