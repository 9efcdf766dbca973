# Keys that were loaded together expire together, and their misses all reach the database at once.
name: mass-expiry
description: A whole catalogue expires in the same instant.

origin: {connections: 120, latency: {min: 80ms, max: 120ms}, timeout: 500ms}

keys:
  pattern: product:$id
  count: 3000
  zipf: 0
  ttl: 5s
  expire_together: true

phases:
  - {name: steady, duration: 11s, rate: 3000}   # long enough for every key to expire

mitigations:
  - none
  - ttl_jitter: 4s                # each key lives for 5 to 9 s

slo: {success: 99.9%, p99: 250ms}
