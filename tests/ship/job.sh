#!/bin/sh
# usage: job.sh ARCHIVE IMAGE. The part of kubernetes.sh that runs inside its namespaces.
set -eu
[ $$ = 1 ] || { echo "run tests/ship/kubernetes.sh instead" >&2 && exit 2; }
. tests/ship/common.sh
. tests/ship/cluster.sh

clean_up() {
    [ $? = 0 ] || {
        tail -n 15 "$WORK"/*.log
        kubectl get events
        kubectl logs --selector job-name=hotshard --prefix
    } || true
    # Removes the pods' cgroups, which no namespace takes with it.
    kubectl delete job hotshard --cascade=foreground --timeout 60s || true
}

has_ended() {
    kubectl get job hotshard --output 'jsonpath={.status.conditions[*].type}' |
        grep -E 'Complete|Failed'
}

wall_off
start_control_plane
start_node "$1" "$2-pause"
kubectl label namespace default pod-security.kubernetes.io/enforce=restricted

REDISCLI_AUTH=$(openssl rand -hex 16)
export REDISCLI_AUTH
daemon redis-server --bind $NODE --requirepass "$REDISCLI_AUTH" --save '' --dir "$WORK"
await redis-cli -h $NODE ping

kubectl create secret generic hotshard --from-literal password="$REDISCLI_AUTH"
kubectl create configmap hotshard --from-file docker/kubernetes/scenario.yaml \
    --from-literal url=redis://$NODE:6379 \
    --from-literal start-at="$(date -u -d '+20 seconds' +%FT%TZ)"
kubectl create --dry-run=server --validate=strict --filename docker/kubernetes/job.yaml
# Four slices must fit on this one machine, however few its cores.
kubectl set image --local --filename docker/kubernetes/job.yaml slice="$2" --output yaml |
    kubectl set resources --local --filename - --requests cpu=100m --output yaml |
    kubectl create --filename -
await has_ended
kubectl get pods --label-columns batch.kubernetes.io/job-completion-index
[ "$(kubectl get job hotshard --output 'jsonpath={.status.completedIndexes}')" = 0-3 ] ||
    fail "not all four slices completed"
! kubectl logs --selector job-name=hotshard --tail -1 | grep -qF "$REDISCLI_AUTH" ||
    fail "a log holds the password"

played docker/kubernetes/collect.sh "$WORK/merged"
expect_report "$WORK/merged" 2
[ "$(redis-cli -h $NODE dbsize)" = 0 ] || fail "the slices left keys behind"

played hotshard run docker/kubernetes/scenario.yaml --only none --quiet --out "$WORK/whole"
offered=$(jq '.trials[0].total.offered' "$WORK/whole/result.json")
expect "$WORK/merged" "four pods offered the $offered requests of one unsliced run" \
    "all(.trials[]; .total.offered == $offered)"
