#!/bin/sh
# Joins the six nodes into a cluster, measures 1x, then runs `hotshard "$@"` against them.
set -eu

NODES="redis-1 redis-2 redis-3 redis-4 redis-5 redis-6"
URL=redis://redis-1:6379

# The report is to belong to whoever owns the folder on the host.
if [ "$(id -u):$(id -g)" != "$(stat -c %u:%g reports)" ]; then
    exec setpriv --reuid "$(stat -c %u reports)" --regid "$(stat -c %g reports)" --clear-groups \
        "$0" "$@"
fi

# await TEXT COUNT COMMAND...: until every node's reply has COUNT lines with TEXT.
await() {
    text=$1 count=$2
    shift 2
    for node in $NODES; do
        tries=0
        until [ "$(redis-cli -h "$node" "$@" 2>&1 | grep -c "$text")" = "$count" ]; do
            if [ $((tries += 1)) -gt 120 ]; then
                echo "error: $node is not ready. Take the lab down, and start it again" >&2
                exit 3
            fi
            sleep 0.5
        done
    done
}

await PONG 1 ping
if redis-cli -h redis-1 cluster info | grep -q '^cluster_slots_assigned:0'; then
    echo "Joining six nodes into a cluster" >&2
    addresses=$(for node in $NODES; do getent hosts "$node" | awk '{ print $1 ":6379" }'; done)
    # shellcheck disable=SC2086 # a list of words
    log=$(redis-cli --cluster create $addresses --cluster-replicas 1 --cluster-yes) ||
        { echo "$log" >&2 && exit 3; }
fi
await cluster_state:ok 1 cluster info
await '^6379$' 6 cluster slots

if [ -z "${CAPACITY-}" ]; then
    echo "Measuring 1x, what one node can serve" >&2
    result=$(hotshard run /lab/capacity.yaml --url $URL --yes --quiet --json --out "$(mktemp -d)") ||
        { echo "error: 1x could not be measured, as not every request was served" >&2 && exit 3; }
    # The requests served, over the phase's 3 s.
    CAPACITY=$(echo "$result" |
        awk '/"total":/ { total++ } total == 1 && /"ok":/ { print int($2 / 3); total++ }')
    echo "1x = $CAPACITY/s" >&2
fi

# A fixed prefix keeps the hot key on one shard from run to run.
exec hotshard "$@" --url $URL --yes --set redis.capacity="$CAPACITY" --set 'redis.prefix="lab:"' \
    --set origin.url=mysql://shop@origin/shop
