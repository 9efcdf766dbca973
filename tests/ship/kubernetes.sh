#!/bin/sh
# Runs docker/kubernetes/ on a real one-node cluster, as docs/kubernetes.md describes it.
set -eu
cd "$(dirname "$0")/../.."
. tests/ship/common.sh
. tests/ship/image.sh
need_docker

build_image
printf 'FROM %s\nENTRYPOINT ["sleep", "infinity"]\n' $HOTSHARD_IMAGE |
    docker build --tag $HOTSHARD_IMAGE-pause -
docker save --output "$WORK/images.tar" $HOTSHARD_IMAGE $HOTSHARD_IMAGE-pause
# The merge is done by the very binary that the slices run.
mkdir "$WORK/bin"
docker run --rm --entrypoint cat $HOTSHARD_IMAGE /usr/local/bin/hotshard >"$WORK/bin/hotshard"
chmod +x "$WORK/bin/hotshard"

# In namespaces of its own, the cluster can reach nothing and no process of it outlives the test.
PATH=$WORK/bin:$PWD/target/tools/kubernetes/bin:$PATH:/usr/sbin:/sbin
as_root unshare --net --mount-proc --pid --kill-child \
    tests/ship/job.sh "$WORK/images.tar" $HOTSHARD_IMAGE
