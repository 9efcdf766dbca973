name: everything
description: Every setting that goes with the lab.
seed: 18446744073709551615
redis:
  shards: 3
  replicas: 1
  limits: {cpu: 12.5%, ops: 20k, bandwidth: 100MB}
  capacity: 15000
  config: {maxmemory: 1GiB, maxmemory-policy: allkeys-lfu, lazyfree-lazy-user-del: true, hz: 50}
apps:
  instances: 4
  connections: 3
  pipeline: 16
  pool_timeout: 0
  timeout: 1.5s
  client: lettuce
  on_timeout: close
  connect: lazy
  handshake: 1
  when_down: fail
  on_readonly: keep
  refresh: {on_error: false, every: none}
  retry: {attempts: 3, backoff: 10ms, max_backoff: 1s, timeouts: false, holds_connection: true}
  workers: 200
  on_error: fail
  on_write: set
keys:
  - {name: items, weight: 3, pattern: "item:{$id}", count: 1_000, zipf: 1.2, size: {min: 1KiB, max: 2KiB},
     writes: 0.1%, ttl: 1m, expire_together: true, preload: 50%, absent: 5%}
  - {pattern: views, kind: counter}
  - {pattern: "stock:$id", count: 3, kind: stock, units: 100, unpaid: {share: 10%, hold: 1s}}
  - pattern: "cart:$id"
    kind: custom
    setup: [HSET, $key, total, 0]
    read: [HGETALL, $key]
    write: [HINCRBY, $key, total, 1]
phases:
  - {duration: 1s, rate: max, warmup: true}
  - name: sale
    duration: 5s
    rate: {from: 0.5x, to: 20k}
    arrivals: even
    hot:
      - {key: "item:{x}", share: 50%, size: 1MiB, write_every: 2s}
      - {key: "stock:1", rate: 0.5}
origin: {connections: 50, latency: {min: 1ms, max: 2ms}, timeout: 2s, late_fill: true}
faults:
  - {at: 1s, kill: hot-primary, for: 1s}
  - {at: 1s, freeze: hot-replica}
  - {at: 1s, failover: shard-2}
  - {at: 1s, replication_lag: all}
  - {at: 1s, migrate_slot: hot}
  - {at: 1s, flush: all}
  - {at: 1s, max_memory: {node: all, size: 1MB}}
  - {at: 1s, delete_big_key: {node: shard-1, elements: 1M, with: del}}
  - {at: 1s, delay: {node: shard-1, by: 20ms, jitter: 5ms}}
  - {at: 1s, partition: shard-3}
  - {at: 1s, expire: hot}
  - {at: 1s, slow_origin: 2.5}
  - {at: 1s, drop_fills: 50%}
  - {at: 0, restart_apps: 100%}
mitigations:
  - none
  - single_flight
  - rebuild
  - ttl_jitter
  - circuit_breaker:
  - {name: quota, purchase: {local_quota: {batch: 5}}}
  - {name: calm, set: {faults: [], slo: null, phases.0.rate: 100}}
  - {name: lfu, l1_cache: {admit: hot}, detect: lfu}
  - name: all
    from: 2s
    detect: {client: {hits: 10, window: 100ms, scope: fleet, report_every: 50ms}}
    edge_cache: {ttl: 2s}
    l1_cache: {ttl: 1s, entries: 10, admit: hot, invalidate: tracking, prewarm: false}
    bloom_filter: {false_positives: 0.1%}
    single_flight: true
    rate_limit: {per_key: 0.6x, total: 50k, burst: 10, max_wait: 5ms}
    rebuild: early_refresh
    ttl_jitter: 5s
    scattering: {copies: 4}
    buckets: {count: 4}
    split_value: {parts: 4, parts_read: 1}
    purchase: local_quota
    replicas: {per_shard: 2, read_from: replicas}
    circuit_breaker: {requests: 5, errors: 25%, sleep: 1s}
slo: {success: 99.9%, p50: 1ms, p99: 50ms, p999: 1s, staleness: 2s, of: bystanders}
