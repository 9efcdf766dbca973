# A spike queues commands past their timeout. Each timeout closes a connection, and opening another
# costs the node several commands. It then spends itself on connections that time out in turn, and
# stays down at a load that it served easily before.
name: reconnect-storm
description: A short spike starts a storm of reconnects that outlives it. What ends the storm?

redis: {limits: {ops: 2000}}

apps: {instances: 4, connections: 100, pool_timeout: 100ms, timeout: 100ms}

keys: {pattern: product:$id, count: 10000, size: 200B}

phases:
  - {name: calm, duration: 2s, rate: 600}
  - {name: spike, duration: 2s, rate: 3000, warmup: true}   # lost in any case, and so not judged
  - {name: settling, duration: 2s, rate: 600, warmup: true}
  - {name: after, duration: 4s, rate: 600}

mitigations:
  - none
  - {name: retries, set: {apps.retry.attempts: 3}}          # more connections still
  - {name: small-pool, set: {apps.connections: 8}}          # requests wait in the app, not at the node
  - {name: keep-connections, set: {apps.on_timeout: keep}}  # a timeout costs no connection
  - circuit_breaker: {sleep: 500ms}                         # a pause lets the node catch up

slo: {success: 99%, p99: 100ms}
