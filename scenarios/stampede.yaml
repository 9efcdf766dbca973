# The hot key expires. Until the first query returns, every read of it starts another.
# That makes about (rate x query time) queries, where one would do.
name: stampede
description: A hot key expires and every reader asks the database at once.

origin: {connections: 50, latency: {min: 80ms, max: 120ms}, timeout: 1s}

keys:
  - {name: banner, weight: 80, pattern: home:banner, size: 4KiB, ttl: 2s, expire_together: true}
  - {name: products, weight: 20, pattern: product:$id, count: 10000}

phases:
  - {name: steady, duration: 5s, rate: 5000}

mitigations:
  - none
  - single_flight                                     # one query per app
  - {name: mutex, rebuild: mutex}                     # one for the fleet; the others wait
  - {name: logical_expiry, rebuild: logical_expiry}   # one for the fleet; the others get the old value
  - {name: early_refresh, rebuild: early_refresh}     # a few, before the key expires

slo: {success: 99.9%, p99: 250ms}
