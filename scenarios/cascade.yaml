# The shard that owns the sale's key dies. Every read of it falls through to the database, whose
# 500 connections fill, and orders that never touched that product time out.
# Based on public accounts of such incidents; the rates are our assumption.
name: cascade
description: The hot shard dies, the database drowns, and unrelated orders fail.

redis: {shards: 3}

origin:
  connections: 500          # 5,000 queries a second at most
  latency: {min: 80ms, max: 120ms}
  timeout: 1s
  # url: mysql://user:password@127.0.0.1/test   # a real database, in place of the model

keys:
  - {name: products, weight: 80, pattern: product_detail:$id, count: 20000, size: 1KiB}
  - {name: orders, weight: 20, pattern: order:$id, count: 20000, zipf: 0, writes: 50%}

phases:
  - {name: calm, duration: 1s, rate: 2000}
  - name: sale
    duration: 8s
    rate: 10000
    hot: {key: "product_detail:123456", share: 80%}

faults:
  - {at: 2s, kill: hot-primary}

mitigations:
  - none
  - {name: hotfix-at-5s, from: 5s, l1_cache: {ttl: 1s}, single_flight: }   # switched on mid-incident
  - single_flight                                                          # one query per app and key
  - {name: both, l1_cache: {ttl: 1s}, single_flight: }

slo: {success: 99.9%, p99: 300ms}
