"""Uvicorn's HTTP and WebSocket protocols, on connections that were accepted elsewhere.

Its own server would wait for ever for headers, wake ten times a second and take the signals.
"""

import asyncio
import logging
import socket
from functools import partial

from uvicorn import Config
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.server import ServerState

from memekin.api.connections import PATIENCE_SECONDS, Connection, Connections
from memekin.api.front import Front
from memekin.api.gateway import Gateway

MOST_CONNECTIONS = 256
MOST_FRAME_BYTES = 2**20
DRAIN_SECONDS = 5


class Engine:
    """Building it imports much, and needs no event loop."""

    def __init__(self, gateway: Gateway) -> None:
        self._config = Config(
            Front(gateway),
            http=H11Protocol,
            ws="websockets-sansio",
            ws_max_size=MOST_FRAME_BYTES,
            ws_per_message_deflate=False,
            interface="asgi3",
            lifespan="off",
            proxy_headers=False,
            timeout_keep_alive=int(PATIENCE_SECONDS),
            log_config=None,
            log_level=logging.ERROR,  # or any stranger's bad request is a line in the log
            access_log=False,
        )
        self._config.load()
        self._state = ServerState()
        self._connections = Connections(MOST_CONNECTIONS)

    async def attend(self, client: socket.socket) -> None:
        """Take over a connection, or close it if there is no room."""
        if not self._connections.make_room():
            client.close()
            return
        connection = Connection()
        protocol = partial(H11Protocol, self._config, self._state, {"connection": connection})
        try:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            loop = asyncio.get_running_loop()
            transport, _ = await loop.connect_accepted_socket(protocol, client)
        except OSError:
            client.close()
        else:
            connection.opened(transport)
            self._connections.add(connection)

    async def close(self) -> None:
        requests = self._state.tasks
        try:
            for protocol in list(self._state.connections):
                protocol.shutdown()
            if requests:
                await asyncio.wait(requests, timeout=DRAIN_SECONDS)
        finally:
            self._connections.drop_all()
            for request in requests:
                request.cancel()
        if requests:
            await asyncio.wait(requests, timeout=DRAIN_SECONDS)
