description: A primary of a cluster dies, and its replica takes over.
redis: {shards: 3, replicas: 1, config: {cluster-node-timeout: 2000}}
apps: {instances: 2, timeout: 250ms, http_timeout: 30s}
keys: {pattern: "item:$id", count: 1000, size: 100B, http: /item/$id}
phases:
  - {name: warm-up, duration: 1s, rate: 100, warmup: true}
  - {name: steady, duration: 11s, rate: 100}
faults: {at: 2s, kill: hot-primary}
slo: {success: 99%, p95: 100ms}
