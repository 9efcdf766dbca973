# The sale brings two hot keys: the product's page, which is read, and its count of views, which is
# written. A cache cannot take writes, and buckets cannot split a page.
name: layered-defence
description: A hot page and a hot counter. No one fix meets the goal; an L1 cache over buckets does.

redis: {shards: 3, limits: {ops: 1500}}

keys:
  - {name: products, weight: 99, pattern: product_detail:$id, count: 20000, size: 1KiB}
  - {name: views, pattern: views:$id, count: 20000, kind: counter, writes: 100%}

phases:
  - {name: calm, duration: 1s, rate: 300}
  - name: sale
    duration: 4s
    rate: 6k
    hot:
      - {key: "product_detail:123456", share: 60%, write_every: 400ms}
      - {key: "views:123456", share: 35%}

mitigations:                      # each has the same setting alone as it has in the layers
  - none
  - l1_cache: &l1 {ttl: 1s, invalidate: tracking}   # takes the page's reads, and stays fresh
  - scattering: {copies: 12}      # spreads the page's reads
  - replicas: {per_shard: 2}      # three nodes for the page's reads, and still one for writes
  - buckets: &buckets {count: 12} # spreads the counter's writes
  - {name: layered, l1_cache: *l1, buckets: *buckets}

slo: {success: 99.9%, p99: 50ms, staleness: 200ms}
