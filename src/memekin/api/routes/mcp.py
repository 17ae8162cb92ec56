"""MCP over streamable HTTP."""

import asyncio
from collections.abc import Callable
from functools import cache, partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from memekin.api.access import Live, Talker
from memekin.api.bodies import is_json, not_json
from memekin.api.caller import LONGEST_USER
from memekin.api.protocols.visitor import Visitor

router = APIRouter(tags=["mcp"])


@router.post("/mcp", summary="MCP")
async def call_mcp(
    request: Request,
    gateway: Live,
    caller: Talker,
    user: Annotated[
        str | None, Query(max_length=LONGEST_USER, description="For calls that name none.")
    ] = None,
) -> Response:
    """The MCP tools characters, chat, remember, recall and forget. The body is JSON-RPC."""
    if not is_json(request):
        raise not_json()
    respond = await asyncio.to_thread(_responder)
    return respond(Visitor(gateway, caller, user))


@cache
def _responder() -> Callable[[Visitor], Response]:
    from memekin.api.protocols.mcp_http import Endpoint, Served

    return partial(Served, Endpoint())
