"""MCP over streamable HTTP. It keeps no sessions, so each request stands on its own key."""

from dataclasses import replace

from mcp.server.transport_security import TransportSecuritySettings
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from memekin.api.protocols.mcp_tools import Call, mcp_server
from memekin.api.protocols.visitor import Visitor

_VISITOR = "memekin.visitor"
_LEFT_TO_THE_GATEWAY = TransportSecuritySettings(enable_dns_rebinding_protection=False)


class Endpoint:
    """Building it takes a while, and may be done in a thread."""

    def __init__(self) -> None:
        self._server = mcp_server(_visitor_of)

    async def serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The SDK's manager must be entered and left in one task, so each request has its own.
        self._server.streamable_http_app(
            stateless_http=True, json_response=True, transport_security=_LEFT_TO_THE_GATEWAY
        )
        manager = self._server.session_manager
        async with manager.run():
            await manager.handle_request(scope, receive, send)


class Served(Response):
    """A response that the SDK writes, once it has read the request."""

    def __init__(self, endpoint: Endpoint, visitor: Visitor) -> None:
        super().__init__()
        self._endpoint, self._visitor = endpoint, visitor

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._endpoint.serve({**scope, _VISITOR: self._visitor}, receive, send)


def _visitor_of(call: Call, user: str | None) -> Visitor:
    assert call.request_context.request
    visitor: Visitor = call.request_context.request.scope[_VISITOR]
    return replace(visitor, user=user or visitor.user)
