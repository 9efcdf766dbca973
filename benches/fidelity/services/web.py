"""What the Python services share: their settings, an HTTP/1.1 server and the L1 cache.

GET /item/ID answers with the Redis key item:ID. A nil is a 404, and an error is a 503 that names
its class. The server takes no request bodies and no pipelined requests.
"""

import asyncio
import os
import time
from urllib.parse import unquote, urlsplit

URL = urlsplit(os.environ["REDIS_URL"])
PASSWORD = unquote(URL.password) if URL.password else None
CLUSTER = os.environ.get("CLUSTER") == "1"
# In seconds. None leaves the library's default.
TIMEOUT = float(os.environ["TIMEOUT"]) if os.environ.get("TIMEOUT") else None
L1_TTL = float(os.environ.get("L1_TTL") or 0)

ROUTE = b"GET /item/"
# The loop holds tasks weakly, and a request must outlive a caller that hangs up.
running = set()


def addresses(variable):
    pairs = (address.rsplit(":", 1) for address in os.environ[variable].split(","))
    return [(host, int(port)) for host, port in pairs]


def cached(get):
    """Puts the L1 before `get`. Nothing is coalesced: every miss reads Redis."""
    cache = {}

    async def read(key):
        expires, value = cache.get(key, (0, None))
        if time.monotonic() >= expires:
            value = await get(key)
            cache[key] = (time.monotonic() + L1_TTL, value)
        return value

    return read


class Http(asyncio.Protocol):
    def __init__(self, get):
        self.get = get
        self.unread = b""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        *heads, self.unread = (self.unread + data).split(b"\r\n\r\n")
        for head in heads:
            if head.startswith(ROUTE):
                task = asyncio.create_task(self.item(head[len(ROUTE) :].partition(b" ")[0]))
                running.add(task)
                task.add_done_callback(running.discard)
            else:
                self.answer(b"404 Not Found", b"")

    async def item(self, item_id):
        try:
            value = await self.get(b"item:" + item_id)
        except Exception as error:
            self.answer(b"503 Service Unavailable", type(error).__name__.encode())
        else:
            self.answer(b"404 Not Found" if value is None else b"200 OK", value or b"")

    def answer(self, status, body):
        if not self.transport.is_closing():
            self.transport.write(b"HTTP/1.1 %b\r\nContent-Length: %d\r\n\r\n%b" % (status, len(body), body))


async def serve(get):
    """Serves for ever. `get` is the client's GET."""
    read = cached(get) if L1_TTL > 0 else get
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: Http(read), "127.0.0.1", int(os.environ["PORT"]), backlog=4096)
    await server.serve_forever()
