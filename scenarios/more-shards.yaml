# A key lives on one shard, however many there are.
name: more-shards
description: Doubling the shards does not help a hot key; spreading the key does.

redis: {shards: 3, limits: {ops: 4000}}

keys: {pattern: product_detail:$id, count: 20000, size: 1KiB}

phases:
  - {name: calm, duration: 1s, rate: 0.2x}
  - name: sale
    duration: 4s
    rate: 1.8x
    hot: {key: "product_detail:123456", share: 90%}

mitigations:
  - none
  - {name: six-shards, set: {redis.shards: 6}}
  - scattering: {copies: 15}

slo: {success: 99.9%, p99: 50ms}
