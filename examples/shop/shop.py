"""A small shop on redis-py. L1_TTL, in seconds, switches its in-process cache on.

GET /product/ID answers with the product as JSON, and POST /views/ID counts a view. hotshard
tells it where to listen and where Redis is, through the environment.
"""

import json
import os
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

L1_TTL = float(os.environ.get("L1_TTL", "0"))
cache = {}


def connect():
    url = os.environ["REDIS_URL"]
    options = {"socket_timeout": 0.5, "retry": Retry(NoBackoff(), 1), "max_connections": 1000}
    if "REDIS_SENTINELS" in os.environ:
        sentinels = [address.rsplit(":", 1) for address in os.environ["REDIS_SENTINELS"].split(",")]
        sentinel = redis.Sentinel([(host, int(port)) for host, port in sentinels], socket_timeout=0.5)
        return sentinel.master_for(os.environ["REDIS_MASTER"], password=urlsplit(url).password, **options)
    server = redis.Redis.from_url(url, **options)
    if server.info("cluster")["cluster_enabled"]:
        return redis.RedisCluster.from_url(url, require_full_coverage=False, **options)
    return server


def product(product_id):
    expires, value = cache.get(product_id, (0, None))
    if time.monotonic() >= expires:
        value = store.get(f"product:{product_id}")
        if L1_TTL > 0:
            cache[product_id] = (time.monotonic() + L1_TTL, value)
    return value and {"product": json.loads(value)}


def view(product_id):
    return {"views": store.incr(f"views:{product_id}")}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    # One write for each answer.
    wbufsize = -1

    def do_GET(self):
        self.answer("product", product)

    def do_POST(self):
        self.answer("views", view)

    def answer(self, route, handle):
        # One write for each line, so that the lines of several copies do not mix.
        os.write(1, f"{self.command} {self.path}\n".encode())
        _, asked, product_id = (self.path + "//").split("/")[:3]
        try:
            found = asked == route and handle(product_id)
            status, body = (200, found) if found else (404, {"error": "not found"})
        except (redis.RedisError, redis.exceptions.RedisClusterException) as error:
            status, body = 503, {"error": type(error).__name__}
        payload = json.dumps(body).encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)


class Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, request, client_address):
        """A caller that has given up has closed its connection, which is no news."""
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(request, client_address)


store = connect()
Server(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
