# A 1.5 MB value turns hot while every L1 cache is cold. The fetches fill one shard's link and time
# out, so the caches stay cold.
# Based on public accounts of such incidents; the rates are our assumption.
name: big-key
description: A 1.5 MB key behind cold L1 caches fills one shard's link.

redis: {shards: 3, limits: {bandwidth: 100MB}}   # 66 whole values a second

apps: {instances: 24, connections: 8, pool_timeout: 500ms, timeout: 500ms}

keys: {pattern: campaign:$id, count: 5000, size: 1KiB}

phases:
  - {name: calm, duration: 1s, rate: 1000}
  - name: launch
    duration: 5s
    rate: 5000
    hot: {key: "campaign:page", share: 80%, size: 1.5MB}

mitigations:
  - {name: cold-l1, l1_cache: {ttl: 2s}}
  - {l1_cache: {ttl: 2s}, single_flight: }                   # one fetch per app, not one per request
  - {l1_cache: {ttl: 2s}, split_value: {parts: 30, parts_read: 1}}   # a page needs only one part

slo: {success: 99.9%}
