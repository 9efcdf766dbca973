description: A spike of twice what the node can serve, with short timeouts.
redis: {limits: {ops: 300}}
apps: {instances: 2, timeout: 100ms, http_timeout: 30s}
keys: {pattern: "item:$id", count: 1000, size: 100B, http: /item/$id}
phases:
  - {name: warm-up, duration: 6s, rate: {from: 10, to: 100}, warmup: true}   # lazy pools grow slowly
  - {name: calm, duration: 1s, rate: 100}
  - {name: spike, duration: 3s, rate: 600}
  - {name: after, duration: 8s, rate: 100}
slo: {success: 99%, p95: 100ms}
