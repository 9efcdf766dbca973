description: The primary dies, and the Sentinels promote its replica.
redis: {topology: sentinel, config: {down-after-milliseconds: 3000}}
apps: {instances: 2, timeout: 250ms, http_timeout: 30s}
keys: {pattern: "item:$id", count: 1000, size: 100B, http: /item/$id}
phases:
  - {name: warm-up, duration: 1s, rate: 100, warmup: true}
  - {name: steady, duration: 12s, rate: 100}
faults: {at: 2s, kill: hot-primary}
slo: {success: 99%, p95: 100ms}
