# The flash sale, sized for one replica per shard: too much for one node, but not for two.
# Outside the compose lab this file plays on the built-in lab, with the same nodes and limits.
name: sale
description: One product takes 90% of the traffic, on three shards with a replica each.

redis:
  shards: 3
  replicas: 1
  limits: {cpu: 10%}
  config: {maxmemory-policy: allkeys-lfu}

origin:
  connections: 50
  latency: {min: 80ms, max: 120ms}   # pads MariaDB's real query to a production join's time

apps:
  instances: 8
  connections: 2
  on_write: set                      # a delete would add a stampede to the story

keys: {pattern: "product_detail:$id", count: 10000, zipf: 0.99, size: 1KiB, writes: 0.1%}

phases:
  - {name: calm, duration: 2s, rate: 0.13x}
  - name: sale
    duration: 5s
    rate: 1.3x
    hot: {key: "product_detail:123456", share: 90%, write_every: 2s}
  - {name: after, duration: 2s, rate: 0.13x}

mitigations:
  - none
  - l1_cache: {ttl: 1s}
  - replicas: {per_shard: 1}
  - scattering: {copies: 16}
  - rate_limit: {per_key: 0.6x}

slo: {success: 99.9%, p99: 50ms}
