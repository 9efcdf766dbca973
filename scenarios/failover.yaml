# The hot key's primary is killed. Its keys are unreachable for the two seconds or so that the
# cluster takes to promote the replica. At the default node timeout it would take over 15 s.
name: failover
description: The hot primary dies and its replica is promoted.

redis: {shards: 3, replicas: 1, config: {cluster-node-timeout: 1000}}

keys: {pattern: product_detail:$id, count: 20000, size: 1KiB}

phases:
  - name: sale
    duration: 8s
    rate: 4000
    hot: {key: "product_detail:123456", share: 80%}

faults:
  - {at: 2s, kill: hot-primary}

mitigations:
  - none
  - l1_cache: {ttl: 6s}                                          # serves only the keys it has cached
  - {name: retry, set: {apps.retry: {attempts: 8, backoff: 50ms}}} # serves every request, but slowly

slo: {success: 99.9%}
