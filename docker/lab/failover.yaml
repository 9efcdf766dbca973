# A light, steady load, with time to `docker kill` the hot key's primary and see it replaced.
name: failover
description: The hot primary's container is killed by hand.

origin:
  connections: 50
  latency: {min: 80ms, max: 120ms}

keys: {pattern: "product_detail:$id", count: 10000, zipf: 0.99, size: 1KiB}

phases:
  - {name: calm, duration: 2s, rate: 200}
  - {name: sale, duration: 30s, rate: 1000, hot: {key: "product_detail:123456", share: 90%}}
