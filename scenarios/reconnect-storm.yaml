# The server stands still for a moment, as it does for a fork or a slow command. Each timeout closes
# a connection, and opening another costs the server several commands. It then spends itself on
# connections that time out in turn, and stays down at a load that it served easily before.
name: reconnect-storm
description: A short stall starts a storm of reconnects that outlives it. What ends the storm?

redis: {limits: {ops: 2000}}

apps: {instances: 4, connections: 100, pool_timeout: 100ms, timeout: 100ms}

keys: {pattern: product:$id, count: 10000, size: 200B}

phases: {name: steady, duration: 8s, rate: 1000}

faults: {at: 1s, freeze: hot-primary, for: 700ms}

mitigations:
  - none
  - {name: retries, set: {apps.retry.attempts: 3}}          # more connections still
  - {name: small-pool, set: {apps.connections: 4}}          # few connections can be opening at once
  - {name: keep-connections, set: {apps.on_timeout: keep}}  # a timeout costs no connection
  - circuit_breaker: {sleep: 500ms}                         # a pause lets the server catch up

slo: {success: 80%}
