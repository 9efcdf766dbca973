#!/bin/sh
# Runs the image and the compose lab, as docs/docker.md describes them.
set -eu
cd "$(dirname "$0")/../.."
. tests/ship/common.sh
. tests/ship/image.sh
need_docker

export COMPOSE_PROJECT_NAME="hotshard-test-$$" HOTSHARD_REPORTS="$WORK/reports"

compose() {
    if docker compose version >/dev/null 2>&1; then
        docker compose --file docker/compose.yaml "$@"
    else
        docker-compose --file docker/compose.yaml "$@"
    fi
}

clean_up() {
    compose down --timeout 1 --remove-orphans
}

expect_owned_report() {
    expect_report "$@"
    [ "$(stat -c %u:%g "$1/result.json")" = "$owner" ] || fail "$1 does not belong to $owner"
}

mkdir "$HOTSHARD_REPORTS"
# Root would own the report whether or not that was seen to.
[ "$(id -u)" != 0 ] || chown 1234:1234 "$HOTSHARD_REPORTS"
owner=$(stat -c %u:%g "$HOTSHARD_REPORTS")
build_image

echo "== One docker run"
[ "$(docker run --rm --entrypoint id $HOTSHARD_IMAGE -u)" = 1000 ] || fail "the image runs as root"
played docker run --rm --network none --user "$owner" --volume "$HOTSHARD_REPORTS:/work" \
    $HOTSHARD_IMAGE run flash-sale --only none,l1_cache --out alone
expect_owned_report "$HOTSHARD_REPORTS/alone" 2

echo "== The compose lab"
compose build origin
played compose run --rm -T hotshard
report=$(echo "$HOTSHARD_REPORTS"/sale-*)
expect_owned_report "$report" 5
expect "$report" "it played on six nodes and a real database" \
    'all(.trials[]; (.nodes | length) == 6 and .origin.real) and .trials[0].origin.queries > 0'
expect "$report" "with no mitigation, one node takes the sale" \
    '.trials[0].phases[1].demand | max > 0.85 * add'
expect "$report" "each mitigation takes load off that node" \
    'all(.trials[1:][].phases[1]; (.demand | max) < 0.75 * .offered)'
for container in $(compose ps -q); do
    [ -z "$(docker port "$container")" ] || fail "container $container publishes a port"
done
# Asked, because a machine that stalls can cause a failover of its own.
for node in 1 2 3 4 5 6; do
    hot=$(compose ps -q redis-$node)
    [ "$(docker exec "$hot" redis-cli exists lab:product_detail:123456)" != 0 ] || break
done
docker exec "$hot" sh -c 'cat /sys/fs/cgroup/cpu.stat /sys/fs/cgroup/cpu/cpu.stat 2>/dev/null' |
    grep -q '^nr_throttled [1-9]' || fail "the kernel never held the hot node to its limit"

echo "== docker kill of the hot primary"
played compose run --rm -T -e CAPACITY=5000 hotshard run /lab/failover.yaml --out reports/failover \
    >"$WORK/log" 2>&1 &
await grep -q 'calm: offered' "$WORK/log"
docker kill "$hot"
wait $! || fail "$(cat "$WORK/log")"
cat "$WORK/log"
report=$HOTSHARD_REPORTS/failover
expect_owned_report "$report" 1
expect "$report" "the timeline has the failover" \
    'any(.trials[0].faults[]; .label == "failover of shard-2" and (.planned | not))'
expect "$report" "the replica took the load over" \
    '.trials[0] | any(.nodes[]; .shard == 2 and .role == "replica" and .commands > 1000)'
