# The price changes during the sale. Every fix below serves the load; they differ in how long they
# go on showing the old price.
name: price-change
description: The hot key changes mid-sale; how old are the answers under each fix?

redis: {shards: 3, limits: {ops: 4000}}

keys: {pattern: price:$id, count: 20000, size: 256B}

phases:
  - {name: calm, duration: 1s, rate: 0.2x}
  - name: sale
    duration: 4s
    rate: 1.6x
    hot: {key: "price:123456", share: 90%, write_every: 700ms}

mitigations:
  - {name: ttl, l1_cache: {ttl: 1s}}
  - {name: pubsub, l1_cache: {ttl: 1s, invalidate: pubsub}}      # the writer tells the apps
  - {name: tracking, l1_cache: {ttl: 1s, invalidate: tracking}}  # Redis tells the apps
  - name: lagging-replicas
    replicas: {per_shard: 2}
    set: {faults: [{at: 2s, replication_lag: hot-replica, for: 1500ms}]}

slo: {success: 99.9%, p99: 50ms, staleness: 100ms}
