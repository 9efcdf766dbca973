# What `apps.client` stands for: each library's defaults, as settings of `apps`. A row for a
# topology wins over `all`. docs/clients.md names the versions, and what the settings cannot say.

jedis:                        # Protocol, GenericObjectPoolConfig, Connection
  all:
    connections: 8
    pool_timeout: none
    timeout: 2s
    connect: lazy
    handshake: 2
    on_readonly: keep
    refresh: {every: none}
  cluster:                    # ClusterCommandExecutor: its random pauses add up to 5 s on average
    retry: {attempts: 5, backoff: 350ms}
  sentinel:                   # SentineledConnectionProvider subscribes to +switch-master
    refresh: {every: 100ms}

lettuce:                      # ClientOptions, RedisURI, Delay, ClusterTopologyRefreshOptions
  all:
    connections: 1
    pipeline: unlimited
    timeout: 60s
    handshake: 3
    when_down: queue
    on_readonly: keep
    refresh: {every: none}
    retry: {backoff: 1ms, max_backoff: 30s}

go-redis:                     # options.go, error.go; the pools are those of four cores
  all:
    connections: 40
    pool_timeout: 6s
    timeout: 5s
    connect: lazy
    handshake: 2
    retry: {attempts: 4, backoff: 20ms, max_backoff: 1s}
  cluster:                    # osscluster.go: a dead node triggers no reload
    connections: 20
    refresh: {on_error: false, every: 60s}
  sentinel:                   # sentinel.go subscribes to +switch-master
    refresh: {every: 100ms}

redis-py:                     # _defaults.py, connection.py, cluster.py
  all:
    connections: 100
    pool_timeout: 0
    timeout: 5s
    connect: lazy
    handshake: 3
    on_readonly: keep
    refresh: {every: none}
    retry: {attempts: 11, backoff: 10ms, max_backoff: 1s, holds_connection: true}
  cluster:
    retry: {holds_connection: false}
  sentinel:                   # sentinel.py
    handshake: 2
    on_readonly: reconnect
    retry: {attempts: 1}

ioredis:                      # RedisOptions.ts, event_handler.ts
  all:
    connections: 1
    pipeline: unlimited
    timeout: none
    handshake: 3
    when_down: queue
    on_readonly: keep
    refresh: {every: none}
    retry: {backoff: 50ms, max_backoff: 5s}
  cluster:                    # ClusterOptions.ts: of its 16 tries, every other one meets a MOVED
    connect: lazy
    when_down: fail
    retry: {attempts: 9, backoff: 100ms, max_backoff: 100ms, timeouts: false}

glide:                        # client/mod.rs, reconnecting_connection.rs, retry_strategies.rs
  all:
    connections: 1
    pipeline: unlimited
    timeout: 250ms
    handshake: 2
    when_down: queue
    on_readonly: keep
    refresh: never            # it has no Sentinel support
    retry: {backoff: 200ms, max_backoff: 3200ms}
  cluster:                    # a dead node's commands go to another, whose MOVED names the new one
    refresh: {every: 60s}
    retry: {backoff: 100ms, max_backoff: 100ms}

phpredis:                     # library.c, cluster_library.c; a connection stands for a PHP worker
  all:
    connections: 100
    pool_timeout: none
    timeout: 60s
    connect: per_request
    on_readonly: keep
    refresh: {every: 100ms}   # every request finds the primary anew
