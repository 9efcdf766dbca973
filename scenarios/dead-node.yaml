# One cache node stops answering. Each request for it holds one of `apps.workers` until it times
# out, and soon none is left for the other two thirds of the site.
# Based on public accounts of such incidents; the rates are our assumption.
name: dead-node
description: One unreachable cache node ties up every app's workers.

redis: {shards: 3}

apps: {instances: 8, workers: 25, pool_timeout: 500ms, timeout: 500ms}

origin: {connections: 500, latency: {min: 20ms, max: 40ms}}

keys: {pattern: page:$id, count: 10000, zipf: 0.5, size: 512B}

phases:
  - {name: calm, duration: 1s, rate: 4000}
  - {name: outage, duration: 5s, rate: 4000}
  - {name: after, duration: 2s, rate: 4000}

faults:
  - {at: 1s, partition: shard-2, for: 5s}

mitigations:
  - none
  - circuit_breaker: {requests: 20, errors: 50%, sleep: 1s}   # goes straight to the database instead

slo: {success: 95%}
