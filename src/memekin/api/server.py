"""The HTTP server, beside the cast on one event loop."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvicorn

from memekin.api.gateway import Gateway


@asynccontextmanager
async def serving(gateway: Gateway, listener: socket.socket) -> AsyncIterator[None]:
    from memekin.api.web import web_app

    server = uvicorn.Server(uvicorn.Config(web_app(gateway), log_config=None, lifespan="on"))
    task = asyncio.create_task(server._serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await task
