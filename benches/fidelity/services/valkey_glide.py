"""A service on Valkey GLIDE's asyncio client, with every setting but TIMEOUT at its default.

GLIDE has no Sentinel support. It is given every node, and picks the primary once, at the start.
"""

import asyncio

import glide

import web


async def connect():
    # GLIDE counts whole milliseconds, and takes None for its default.
    timeout = None if web.TIMEOUT is None else max(1, round(web.TIMEOUT * 1000))
    options = {
        "addresses": [glide.NodeAddress(*node) for node in web.addresses("REDIS_NODES")],
        "credentials": glide.ServerCredentials(web.PASSWORD) if web.PASSWORD else None,
        "request_timeout": timeout,
    }
    if web.CLUSTER:
        advanced = glide.AdvancedGlideClusterClientConfiguration(connection_timeout=timeout)
        config = glide.GlideClusterClientConfiguration(advanced_config=advanced, **options)
        return await glide.GlideClusterClient.create(config)
    advanced = glide.AdvancedGlideClientConfiguration(connection_timeout=timeout)
    return await glide.GlideClient.create(glide.GlideClientConfiguration(advanced_config=advanced, **options))


async def main():
    # By default GLIDE logs each request that fails.
    glide.Logger.set_logger_config(glide.LogLevel.OFF)
    client = await connect()
    await web.serve(client.get)


asyncio.run(main())
