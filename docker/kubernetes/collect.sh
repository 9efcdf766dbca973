#!/bin/sh
# Takes each slice's result from its pod's log, once the Job is complete, and merges them into DIR.
# It needs kubectl and hotshard on PATH, and ends as `hotshard merge` does.
set -eu
[ $# = 1 ] || { echo "usage: $0 DIR" >&2 && exit 2; }

slices=$(mktemp -d)
trap 'rm -r "$slices"' EXIT

pods=$(kubectl get pods --selector job-name=hotshard --output name)
[ -n "$pods" ] || { echo "error: this namespace has no pods of the Job hotshard" >&2 && exit 3; }
for pod in $pods; do
    slice=$slices/${pod#pod/}
    mkdir "$slice"
    kubectl logs "$pod" | sed -n 's/^result\.json\.gz //p' | base64 -d |
        gunzip >"$slice/result.json" ||
        { echo "error: no whole result in the log; see: kubectl logs $pod" >&2 && exit 3; }
done
hotshard merge "$slices"/* --out "$1"
