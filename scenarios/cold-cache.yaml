# Warm cache nodes are swapped for empty ones. Misses queue at the database and time out before
# they are answered, so nothing refills the cache, and the outage outlives its cause.
# Based on public accounts of such incidents; the rates are our assumption.
name: cold-cache
description: After a flush, misses time out at the database and the cache never refills.

apps:
  retry: {attempts: 3, backoff: 10ms}

origin:
  connections: 100          # 1,000 queries a second at most
  latency: {min: 80ms, max: 120ms}
  timeout: 300ms

keys: {pattern: product:$id, count: 2000, zipf: 0.3, size: 512B}

phases:
  - {name: calm, duration: 1s, rate: 4000}
  - {name: swap, duration: 5s, rate: 4000, warmup: true}   # the goal allows this long to recover
  - {name: later, duration: 3s, rate: 4000}

faults:
  - {at: 1s, flush: all}

mitigations:
  - none
  - {name: late-fill, set: {origin.late_fill: true}}   # a query that timed out still fills the cache
  - rate_limit: {total: 800}                           # saves the database, but never stops shedding
  - {name: control, set: {faults: []}}                 # the same load is harmless without the flush

slo: {success: 99.9%, p99: 200ms}
