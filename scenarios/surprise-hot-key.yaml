# Nobody announced these keys. One post goes viral and floods its shard; as it fades, another takes
# its place. An L1 cache can absorb both. It admits only hot keys, so that all other reads stay
# fresh, and it relies on a detector to tell it which keys are hot.
name: surprise-hot-key
description: An unannounced key turns hot, then another takes its place. Which detector finds them?

redis:
  shards: 3
  limits: {ops: 4000}
  config: {maxmemory-policy: allkeys-lfu}   # for the lfu detector

keys:
  pattern: post:$id
  count: 10000
  zipf: 0.6                 # flat enough that no ordinary key comes near the threshold
  size: 1KiB
  writes: 0.1%

phases:                     # keys turn hot in the middle of a detector's window, as in production
  - {name: calm, duration: 1500ms, rate: 0.2x}
  - {name: viral, duration: 4s, rate: 1.8x, hot: {key: "post:cat", share: 90%}}
  - {name: next, duration: 4s, rate: 1.8x, hot: {key: "post:dog", share: 90%}}

mitigations:                # each calls a key hot at 800 requests a second over the whole fleet
  - none
  - name: client            # each of the 8 apps counts its own requests
    l1_cache: &hot {ttl: 1s, admit: hot}
    detect: {client: {hits: 100, window: 1s}}
  - name: fleet             # the apps report their counts, and all learn the result
    l1_cache: *hot
    detect: {client: {hits: 800, scope: fleet, report_every: 500ms}}
  - name: proxy             # sees only what reaches Redis, so a key looks cold once L1 caches it
    l1_cache: *hot
    detect: {proxy: {hits: 800}}
  - name: monitor           # MONITOR for a tenth of each second
    l1_cache: *hot
    detect: {monitor: {hits: 800}}
  - name: lfu               # SCAN and OBJECT FREQ over every key, each second
    l1_cache: *hot
    detect: {lfu: {hits: 800}}
  # With Redis 8.6 or later:
  # - {name: server, l1_cache: *hot, detect: {server: {hits: 800}}}

slo: {success: 99.9%}        # a detector passes if it is quick enough that nothing times out
