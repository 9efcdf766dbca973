# Measures 1x as the built-in lab does: the sale's apps do nothing but read its hot key.
name: capacity
apps: {instances: 8, connections: 2, pool_timeout: 20s, timeout: 20s}
keys: {pattern: product_detail, size: 1KiB}
phases:
  - {name: warm-up, duration: 500ms, rate: max, warmup: true}
  - {name: measure, duration: 3s, rate: max}
slo: {success: 100%}
