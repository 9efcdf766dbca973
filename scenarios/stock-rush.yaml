# Thousands of buyers race for 5,000 units. After each trial an audit compares what Redis holds with
# what buyers were told, and a trial that oversells never passes.
name: stock-rush
description: A rush on limited stock; checking and then decrementing oversells.

redis: {shards: 3, limits: {ops: 5000}}

keys:
  pattern: stock:10086
  kind: stock
  units: 5000
  writes: 90%               # purchases; the rest read the balance

phases:
  - {name: rush, duration: 4s, rate: 3000}

mitigations:
  - {name: naive, purchase: naive}              # GET, then DECR
  - {name: lua, purchase: lua}                  # one atomic script
  - buckets: {count: 6}                         # the units are split over the shards
  - name: local_quota                           # apps take batches and sell from memory; at the
    purchase: &quota {local_quota: {batch: 10}} # end, some say "sold out" while others hold units
  - name: quota-restart                         # what a crashed app held is lost
    purchase: *quota
    set: {faults: [{at: 1s, restart_apps: 50%}]}

slo: {success: 99%, p99: 50ms}
