"""What a route asks for: the gateway, and a caller with a scope."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends
from starlette.requests import HTTPConnection

from memekin.api.caller import Caller
from memekin.api.errors import Refused
from memekin.api.gateway import Gateway
from memekin.api.keys import Scope


async def gateway_of(connection: HTTPConnection) -> Gateway:
    gateway: Gateway = connection.app.state.gateway
    return gateway


async def admitted(connection: HTTPConnection, *any_of: Scope) -> Caller:
    """Whoever made a request or opened a socket, as of now. Raises `Refused`."""
    gateway = await gateway_of(connection)
    secret = connection.headers.get("authorization", "").removeprefix("Bearer ")
    if not (key := await gateway.keys.opened_by(secret)):
        raise Refused(401, "invalid_api_key", "Give a key as `Authorization: Bearer KEY`.")
    if not (caller := Caller.with_key(key)).may(*any_of):
        raise Refused(403, "forbidden", f"This needs a key with the scope {any_of[0]}.")
    return caller


def _needs(*any_of: Scope) -> Callable[[HTTPConnection], Awaitable[Caller]]:
    async def caller(connection: HTTPConnection) -> Caller:
        return await admitted(connection, *any_of)

    return caller


Live = Annotated[Gateway, Depends(gateway_of)]
Anybody = Annotated[Caller, Depends(_needs(Scope.CHAT, Scope.READ))]
Talker = Annotated[Caller, Depends(_needs(Scope.CHAT))]
Reader = Annotated[Caller, Depends(_needs(Scope.READ))]
Admin = Annotated[Caller, Depends(_needs(Scope.ADMIN))]
