# A crawler asks for ids that exist nowhere. No cache can hold them, so each reaches the database.
name: missing-keys
description: Reads for keys that do not exist pass through the cache and fill the database.

origin: {connections: 200, latency: {min: 80ms, max: 120ms}, timeout: 500ms}

keys:
  - {name: products, weight: 95, pattern: product:$id, count: 50000, absent: 60%}
  - {name: orders, weight: 5, pattern: order:$id, count: 5000, zipf: 0, writes: 50%}

phases:
  - {name: crawl, duration: 5s, rate: 5000}

mitigations:
  - none
  - bloom_filter: {false_positives: 1%}

slo: {success: 99.9%, p99: 250ms}
