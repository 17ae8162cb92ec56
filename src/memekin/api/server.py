"""The HTTP server, beside the cast on one event loop. Until somebody connects it is one socket."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from memekin.api.gateway import Gateway
from memekin.core.tasks import Tasks

if TYPE_CHECKING:
    from memekin.api.engine import Engine

log = logging.getLogger(__name__)


@asynccontextmanager
async def serving(gateway: Gateway, listener: socket.socket) -> AsyncIterator[None]:
    """At the end, requests under way get a few seconds to finish."""
    listener.setblocking(False)
    accepting = Tasks()
    accepting.spawn(_keep_accepting(gateway, listener), "the API")
    try:
        yield
    finally:
        await accepting.cancel()


async def _keep_accepting(gateway: Gateway, listener: socket.socket) -> None:
    with await _next_client(listener) as first:
        engine = await asyncio.to_thread(_engine, gateway)
        client = socket.socket(fileno=first.detach())
    try:
        while True:
            await engine.attend(client)
            client = await _next_client(listener)
    finally:
        await engine.close()


async def _next_client(listener: socket.socket) -> socket.socket:
    while True:
        try:
            client, _ = await asyncio.get_running_loop().sock_accept(listener)
        except ConnectionError:
            continue
        except OSError as error:  # such as too many open files, which passes
            log.warning("The API cannot take a connection: %s.", error.strerror)
            await asyncio.sleep(1)
        else:
            return client


def _engine(gateway: Gateway) -> "Engine":
    from memekin.api.engine import Engine

    return Engine(gateway)
