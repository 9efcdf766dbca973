# One product's key lives on one shard. During the sale that shard is asked for more than it can
# serve while the other two idle, and every request to that shard suffers, for any key.
name: flash-sale
description: One product goes on sale and takes 90% of the traffic.
seed: 1

redis:
  shards: 3                 # 1 is a standalone server, more is a Redis Cluster
  replicas: 0               # per shard
  limits: {ops: 4000}       # per node, so that a laptop can overload one; also cpu and bandwidth
  config: {maxmemory-policy: allkeys-lfu}
  # url: redis://host:6379  # your own server or cluster, instead of the lab

apps:
  instances: 8
  # client: jedis           # your library, whose defaults replace these:
  # connections: 2          # per instance and node
  # pipeline: 1             # most commands in flight on one connection
  # pool_timeout: 250ms     # longest wait for room on a connection
  # timeout: 250ms          # longest wait for the answer, once sent

keys:
  pattern: product_detail:$id   # ids 1..count, id 1 the most popular
  count: 100000
  zipf: 0.99                # 0 is uniform
  size: 1KiB
  writes: 0.1%

phases:                     # 1x is what one node can serve, measured before the first trial
  - {name: calm, duration: 2s, rate: 0.18x}
  - name: sale
    duration: 5s
    rate: 1.8x
    hot: {key: "product_detail:123456", share: 90%, write_every: 2s}
  - {name: after, duration: 2s, rate: 0.18x}

mitigations:                # one trial each, with the same traffic; the first is the "before"
  - none
  - l1_cache: {ttl: 1s}           # each app keeps what it read; the cost is stale reads
  - replicas: {per_shard: 2}      # more nodes serve the hot shard's reads
  - scattering: {copies: 16}      # copies of the hot key on every shard; a write goes to all
  - rate_limit: {per_key: 0.6x}   # sheds the hot key's excess to protect the other keys

slo: {success: 99.9%, p99: 50ms}  # must hold in every phase
