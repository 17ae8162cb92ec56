"""What every answer has in common, and `/healthz`, for which no web framework is loaded."""

import asyncio
import json
from contextlib import suppress
from email.utils import formatdate
from functools import partial

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memekin.api.connections import Connection
from memekin.api.gateway import Gateway

PIECE_BYTES = 2**16
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": POLICY,
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "permissions-policy": "camera=(), geolocation=(), microphone=()",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
}


class Front:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._web: ASGIApp | None = None
        self._loading = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection: Connection = scope["state"]["connection"]
        send = partial(_send, connection, send)
        if scope["path"] == "/healthz" and scope.get("method") in ("GET", "HEAD"):
            with connection.served():
                await _healthy(send)
            return
        # Only the server's end cancels a request, and uvicorn would log that as a fault.
        with suppress(asyncio.CancelledError):
            web = self._web or await self._load(connection)
            await web(scope, receive, send)

    async def _load(self, connection: Connection) -> ASGIApp:
        with connection.served():
            async with self._loading:
                self._web = self._web or await asyncio.to_thread(_web_app, self._gateway)
                return self._web


def _web_app(gateway: Gateway) -> ASGIApp:
    from memekin.api.web import web_app

    return web_app(gateway)


async def _healthy(send: Send) -> None:
    body = json.dumps({"status": "ok"}).encode()
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})


async def _send(connection: Connection, send: Send, message: Message) -> None:
    """A long body goes in pieces, so that a slow line is told from a client that does not read."""
    if message["type"] == "http.response.start":
        message = {**message, "headers": _completed(list(message.get("headers", ())))}
    elif message["type"] == "http.response.body":
        body = message.get("body", b"")
        last = max(len(body) - 1, 0) // PIECE_BYTES * PIECE_BYTES
        for start in range(0, last, PIECE_BYTES):
            with connection.sending():
                await send(
                    {**message, "body": body[start : start + PIECE_BYTES], "more_body": True}
                )
        message = {**message, "body": body[last:]}
    with connection.sending():
        await send(message)


def _completed(headers: list[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    given = {name.decode().lower() for name, _ in headers}
    usual = HEADERS | {"date": formatdate(usegmt=True)}
    return headers + [(name.encode(), usual[name].encode()) for name in usual if name not in given]
