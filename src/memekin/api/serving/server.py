"""The HTTP server, beside the cast on one event loop. Until somebody connects it is one socket."""

import asyncio
import errno
import logging
import socket
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING

from memekin.config.sections import ApiSettings
from memekin.core.errors import MemekinError, unwritable
from memekin.core.files import home_folder
from memekin.core.messages import Person
from memekin.core.tasks import Tasks

if TYPE_CHECKING:
    from fastapi import FastAPI

    from memekin.api.serving.connections import HttpServer
    from memekin.app import App
    from memekin.app.runtime import Runtime


log = logging.getLogger(__name__)


@contextmanager
def listening(settings: ApiSettings | None) -> Iterator[socket.socket | None]:
    """None if the API is off, or if a port that the owner did not choose is taken."""
    if not (settings and (listener := _bound(settings))):
        _note().unlink(missing_ok=True)
        yield None
        return
    host, port = listener.getsockname()[:2]
    if not ip_address(host).is_loopback and not (settings.url or "").startswith("https:"):
        log.warning(
            "The API on %s is open to other machines, and keys travel to it unencrypted. "
            "Put it behind HTTPS and set `api.url`, or remove `api.host`.",
            _place(host, port),
        )
    here = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    with listener:
        try:
            _note().write_text(settings.url or f"http://{_place(here, port)}", encoding="ascii")
        except OSError as error:
            raise unwritable(_note(), error) from None
        try:
            yield listener
        finally:
            _note().unlink(missing_ok=True)


def running_address() -> str | None:
    """Where the cast that runs on this home folder is reached, whatever port it was given."""
    with suppress(OSError, UnicodeError):
        return _note().read_text(encoding="ascii")
    return None


def _note() -> Path:
    return home_folder() / "api.url"


def _bound(settings: ApiSettings) -> socket.socket | None:
    place = _place(settings.host, settings.port)
    try:
        found = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)
        family, *_, address = min(found)  # IPv4, if the name has both kinds
        both = settings.host == "::" and socket.has_dualstack_ipv6()
        return socket.create_server(address, family=family, dualstack_ipv6=both)
    except UnicodeError:
        raise MemekinError(f"The API cannot listen on {place}. Mend `api.host`.") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            problem = f"Port {settings.port} is in use"
            remedy = "Stop what uses it, or set `api.port` to another"
            is_chosen = "port" in settings.model_fields_set
        else:
            cause = str(error.strerror).partition(" (")[0]
            problem = f"The API cannot listen on {place}: {cause}"
            remedy = "Change `api.host` or `api.port`"
            is_chosen = bool({"host", "port"} & settings.model_fields_set)
    if is_chosen:
        raise MemekinError(f"{problem}. {remedy}.")
    log.warning("%s, so the cast runs without its console and API. %s.", problem, remedy)
    return None


def _place(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


@asynccontextmanager
async def serving(
    listener: socket.socket,
    app: "App",
    runtime: "Runtime",
    owner: Person,
    settings_file: Path | None = None,
    restart: Callable[[], None] | None = None,
) -> AsyncIterator[None]:
    """At the end, requests under way get a few seconds to finish."""

    def load_routes() -> "FastAPI":
        from memekin.api.web import web_app

        return web_app(app, runtime, owner, settings_file, restart)

    def load_server() -> "HttpServer":
        from memekin.api.serving.connections import HttpServer

        return HttpServer(load_routes)

    listener.setblocking(False)
    accepting = Tasks()
    accepting.spawn(_keep_accepting(listener, load_server), "the API")
    try:
        yield
    finally:
        await accepting.cancel()


async def _keep_accepting(listener: socket.socket, load: Callable[[], "HttpServer"]) -> None:
    with await _next_client(listener) as first:
        server = await asyncio.to_thread(load)
        client = socket.socket(fileno=first.detach())
    try:
        while True:
            await server.attend(client)
            client = await _next_client(listener)
    finally:
        await server.close()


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
