description: A standalone server stands still for 3 s.
apps: {instances: 2, timeout: 250ms, http_timeout: 30s}
keys: {pattern: "item:$id", count: 1000, size: 100B, http: /item/$id}
phases:
  - {name: warm-up, duration: 1s, rate: 100, warmup: true}
  - {name: steady, duration: 9s, rate: 100}
faults: {at: 2s, freeze: hot-primary, for: 3s}
slo: {success: 99%, p95: 100ms}
