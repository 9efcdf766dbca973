# Every view adds to one counter. Buckets spread the writes, but each read must then sum them all,
# so they suit a counter that is seldom read and hurt one that is read often.
name: hot-counter
description: One counter takes every write; buckets help until it is read often.

redis: {shards: 3, limits: {ops: 3000}}

keys:
  pattern: views:live-stream
  kind: counter
  writes: 99%

phases:
  - {name: calm, duration: 1s, rate: 0.2x}
  - {name: live, duration: 4s, rate: 1.6x}

mitigations:
  - none
  - buckets: {count: 12}
  - {name: buckets-half-reads, buckets: {count: 12}, set: {keys.writes: 50%}}

slo: {success: 99.9%, p99: 50ms}
