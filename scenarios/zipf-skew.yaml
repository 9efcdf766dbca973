# No sale and no named hot key: ordinary popularity, skewed enough to overload one shard.
# Try other exponents with `--sweep keys.zipf=0.8,1.2,1.6`.
name: zipf-skew
description: Plain Zipf popularity overloads the shard that owns the top key.

redis: {shards: 3, limits: {ops: 4000}}

keys:
  pattern: article:$id
  count: 20000
  zipf: 2                   # the top key takes 61% of the traffic
  size: 512B
  writes: 0.1%

phases:
  - {name: rise, duration: 2s, rate: {from: 0.2x, to: 1.8x}}
  - {name: peak, duration: 4s, rate: 1.8x}

mitigations:
  - none
  - scattering: {copies: 12}      # with no key named under `hot`, it copies the most popular
  - l1_cache: {ttl: 200ms}

slo: {success: 99.9%, p99: 50ms}
