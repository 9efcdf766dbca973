"""A service on redis-py's asyncio client, with every setting but TIMEOUT at its default."""

import asyncio
import os

from redis.asyncio import Redis, RedisCluster, Sentinel
from redis.asyncio.cluster import ClusterNode

import web


def connect():
    options = {"password": web.PASSWORD}
    if web.TIMEOUT is not None:
        options.update(socket_timeout=web.TIMEOUT, socket_connect_timeout=web.TIMEOUT)
    if web.CLUSTER:
        return RedisCluster(startup_nodes=[ClusterNode(*node) for node in web.addresses("REDIS_NODES")], **options)
    if os.environ.get("REDIS_SENTINELS"):
        # The connections to the Sentinels take the timeouts from these options, and not the password.
        return Sentinel(web.addresses("REDIS_SENTINELS"), **options).master_for(os.environ["REDIS_MASTER"])
    # Redis.from_url would leave out the default retries.
    return Redis(host=web.URL.hostname, port=web.URL.port, **options)


asyncio.run(web.serve(connect().get))
