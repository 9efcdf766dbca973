# A sale for shop.py, sized so that Python and a laptop have time to spare.
name: shop
description: One product goes on sale, and its shard is asked for almost twice what it can serve.

redis: {shards: 3, limits: {ops: 300}}
apps: {instances: 2, http_timeout: 500ms}

keys:
  pattern: product:$id
  count: 1000
  http: /product/$id
  value: '{"id": $id, "name": "Product $id", "version": "$version"}'

phases:
  - {name: start, duration: 1s, rate: 100, warmup: true}
  - {name: calm, duration: 2s, rate: 100}
  - name: sale
    duration: 5s
    rate: 600
    hot: {key: "product:1", share: 90%, write_every: 700ms}
  - {name: after, duration: 2s, rate: 100}

slo: {success: 99%, p99: 200ms, staleness: 2s}
