# An example for your own server. Rates are for all slices together, and the apps are shared out.
name: sliced-sale
description: One product takes 90% of the traffic, from several machines.

apps: {instances: 16, connections: 2}

keys: {pattern: "product_detail:$id", count: 10000, zipf: 0.99, size: 1KiB}

phases:
  - {name: calm, duration: 2s, rate: 500}
  - {name: sale, duration: 5s, rate: 5000, hot: {key: "product_detail:123456", share: 90%}}

mitigations:
  - none
  - l1_cache: {ttl: 1s}

slo: {success: 99.9%, p99: 50ms}
