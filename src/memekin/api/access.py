"""What a route asks for: the gateway, and a caller with a scope."""

from typing import Annotated

from fastapi import Depends
from starlette.requests import HTTPConnection

from memekin.api.caller import Caller
from memekin.api.errors import Refused
from memekin.api.gateway import Gateway
from memekin.api.identity import identify
from memekin.api.keys import Scope


async def gateway_of(connection: HTTPConnection) -> Gateway:
    gateway: Gateway = connection.app.state.gateway
    return gateway


async def admitted(connection: HTTPConnection, *any_of: Scope) -> Caller:
    """Whoever made a request, or holds a socket as of now. Raises `Refused`."""
    is_socket = connection.scope["type"] == "websocket"
    caller: Caller = await identify(connection) if is_socket else connection.state.caller
    if not caller.may(*any_of):
        raise Refused(403, "forbidden", f"This needs a key with the scope {' or '.join(any_of)}.")
    return caller


class Needs:
    """A dependency from which the OpenAPI document can read a route's scopes."""

    def __init__(self, *any_of: Scope) -> None:
        self.any_of = any_of

    async def __call__(self, connection: HTTPConnection) -> Caller:
        return await admitted(connection, *self.any_of)


Live = Annotated[Gateway, Depends(gateway_of)]
Anybody = Annotated[Caller, Depends(Needs(Scope.CHAT, Scope.READ))]
Talker = Annotated[Caller, Depends(Needs(Scope.CHAT))]
Reader = Annotated[Caller, Depends(Needs(Scope.READ))]
Admin = Annotated[Caller, Depends(Needs(Scope.ADMIN))]
