description: The spike is for one key, and each app has an L1 cache.
redis: {limits: {ops: 300}}
apps: {instances: 2, timeout: 100ms, http_timeout: 30s}
keys: {pattern: "item:$id", count: 1000, size: 100B, http: /item/$id}
phases:
  - {name: warm-up, duration: 6s, rate: {from: 10, to: 100}, warmup: true}   # lazy pools grow slowly
  - {name: calm, duration: 1s, rate: 100}
  - {name: spike, duration: 3s, rate: 600, hot: {key: "item:1", share: 80%}}
  - {name: after, duration: 4s, rate: 100}
mitigations: {l1_cache: {ttl: 1s}}
slo: {success: 99%, p95: 100ms}
