"""The OpenAPI document: FastAPI's own, with what the gate adds to every route."""

import asyncio
import inspect
from collections.abc import Iterator
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.dependencies.models import Dependant
from fastapi.openapi.utils import get_openapi
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute, APIWebSocketRoute, iter_route_contexts

from memekin.api.access import Anybody, Needs
from memekin.api.keys import Scope

_TEXT = {"type": "string"}
_DETAILS = {
    "message": _TEXT | {"description": "The cause and the remedy, for a person to read."},
    "type": _TEXT | {"enum": ["invalid_request_error", "server_error"]},
    "code": _TEXT | {"description": "For a program to read, such as `not_found`."},
    "param": {"type": ["string", "null"], "description": "The field at fault, if there is one."},
}
ERROR = {
    "type": "object",
    "properties": {"error": {"type": "object", "properties": _DETAILS, "required": [*_DETAILS]}},
    "required": ["error"],
}
_AS_AN_ERROR = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
FAILURES = {
    "4XX": {"description": "The request was refused.", "content": _AS_AN_ERROR},
    "5XX": {"description": "The model or the database failed.", "content": _AS_AN_ERROR},
}
BEARER = {
    "type": "http",
    "scheme": "bearer",
    "description": "A key from `memekin keys create`. The scope `admin` includes the others.",
}
HEALTH = {
    "tags": ["health"],
    "summary": "Health",
    "description": "Whether the process answers.",
    "operationId": "health",
    "security": [],
    "responses": {"200": {"description": "It does."}},
}

router = APIRouter(include_in_schema=False)


@router.get("/v1/openapi.json")
async def openapi(request: Request, _: Anybody) -> JSONResponse:
    web: FastAPI = request.app
    web.openapi_schema = web.openapi_schema or await asyncio.to_thread(document_of, web)
    return JSONResponse(web.openapi_schema)


def document_of(web: FastAPI) -> dict[str, Any]:
    """OpenAPI has no words for WebSockets, so they are listed under `x-websockets`."""
    document = get_openapi(title=web.title, version=web.version, routes=web.routes)
    sockets = document["x-websockets"] = {}
    for context in iter_route_contexts(web.routes):
        route = context.original_route
        if isinstance(route, APIWebSocketRoute):
            sockets[route.path] = {"description": inspect.getdoc(route.endpoint)}
        elif isinstance(route, APIRoute) and route.include_in_schema:
            for method in route.methods or ():
                _complete(document["paths"][route.path_format][method.lower()], route)
    document["paths"]["/healthz"] = {"get": HEALTH}
    components = document["components"]
    components["securitySchemes"] = {"bearer": BEARER}
    components["schemas"]["Error"] = ERROR
    for unused in ("HTTPValidationError", "ValidationError"):
        components["schemas"].pop(unused, None)
    return document


def scopes_of(dependant: Dependant) -> Iterator[Scope]:
    """Any one of them opens the route."""
    if isinstance(dependant.call, Needs):
        yield from dependant.call.any_of
    for each in dependant.dependencies:
        yield from scopes_of(each)


def _complete(operation: dict[str, Any], route: APIRoute) -> None:
    scopes = dict.fromkeys(scopes_of(route.dependant))
    operation["security"] = [{"bearer": [scope.value]} for scope in scopes]
    operation["responses"].pop("422", None)
    operation["responses"] |= FAILURES
