# The sale is too big for copies alone, and prices change too often for a long L1 TTL.
# Each layer covers the weakness of another.
name: layered-defence
description: No one fix meets the goal; a short L1 cache over copies and a limiter does.

redis: {shards: 2, limits: {cpu: 10%}}

keys: {pattern: product_detail:$id, count: 20000, size: 1KiB}

phases:
  - {name: calm, duration: 1s, rate: 0.2x}
  - name: sale
    duration: 4s
    rate: 2.8x
    hot: {key: "product_detail:123456", share: 90%, write_every: 700ms}

mitigations:
  - none
  - scattering: {copies: 8}       # two shards cannot serve 2.8x, however it is spread
  - l1_cache: {ttl: 1s}           # serves everything, with prices up to a second old
  - name: layered
    l1_cache: {ttl: 50ms}         # takes most reads, and is never far behind
    single_flight:                # one fetch per app when an entry expires
    rate_limit: {per_key: 0.5x}   # protects Redis if the cache fails to
    scattering: {copies: 8}       # spreads what is left

slo: {success: 99.9%, p99: 50ms, staleness: 200ms}
