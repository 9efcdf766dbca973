# Keys that were loaded together expire together, and their misses all reach the database at once.
name: mass-expiry
description: A whole catalogue expires in the same instant.

origin: {connections: 120, latency: {min: 80ms, max: 120ms}, timeout: 500ms}

keys:
  pattern: product:$id
  count: 4000
  zipf: 0
  ttl: 2s
  expire_together: true

phases:
  - {name: steady, duration: 8s, rate: 4000}

mitigations:
  - none
  - ttl_jitter: 8s                # each key lives for 2 to 10 s

slo: {success: 99.9%, p99: 250ms}
