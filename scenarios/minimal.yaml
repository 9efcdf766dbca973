description: The smallest useful scenario, with one server, one hot key and one fix.
keys:
  pattern: item:$id
  count: 10000
phases:
  - duration: 3s
    rate: 5000              # requests per second
    hot: {key: "item:1", share: 50%}
mitigations: [none, l1_cache]
slo: {success: 99.9%, p99: 50ms}
