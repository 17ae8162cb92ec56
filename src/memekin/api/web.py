"""The routes put together, and their OpenAPI document."""

import asyncio
import inspect
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, params
from fastapi.dependencies.models import Dependant
from fastapi.dependencies.utils import get_flat_params
from fastapi.openapi.utils import get_openapi
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute, APIWebSocketRoute, iter_route_contexts
from starlette.requests import HTTPConnection
from starlette.responses import Response

from memekin.api import pages
from memekin.api.auth.access import Anybody, RequestLimiter, RequiresScope
from memekin.api.auth.audit import AuditLog
from memekin.api.auth.keys import KeyStore, Scope
from memekin.api.auth.logins import Logins
from memekin.api.chat.talks import ApiChats
from memekin.api.dependencies import Accounts
from memekin.api.editors.bots import Bots
from memekin.api.editors.characters import CharacterEditor
from memekin.api.editors.knowledge import KnowledgeEditor
from memekin.api.editors.models import ModelEditor
from memekin.api.editors.settings import SettingsEditor
from memekin.api.errors import ApiError, require_known
from memekin.api.memory.admin import ErasingsUnderWay
from memekin.api.memory.imports import ChatImports
from memekin.api.routes import (
    analytics,
    bots,
    candidates,
    caps,
    characters,
    chat,
    communities,
    community_characters,
    completions,
    editing,
    events,
    imports,
    keys,
    knowledge,
    mcp,
    memory,
    models,
    moods,
    names,
    posts,
    rooms,
    schedules,
    setup,
    traces,
    uploads,
    user,
)
from memekin.api.serving.middleware import FORESEEN, AuthMiddleware, answer_to
from memekin.app import App
from memekin.app.live_settings import LiveSettings
from memekin.app.runtime import Runtime
from memekin.config.sections import ApiSettings
from memekin.core.clock import Clock
from memekin.core.messages import Person
from memekin.evaluation.background import Scorecards
from memekin.store import Store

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
    "description": "Shows that the process answers.",
    "operationId": "health",
    "security": [],
    "responses": {"200": {"description": "It does."}},
}
router = APIRouter(include_in_schema=False)
ROUTES = (
    characters,
    uploads,
    editing,
    candidates,
    knowledge,
    imports,
    chat,
    completions,
    mcp,
    user,
    memory,
    moods,
    names,
    posts,
    rooms,
    schedules,
    communities,
    community_characters,
    traces,
    analytics,
    events,
    keys,
    bots,
    setup,
    models,
    caps,
)
AS_OTHERS_ASK = (*completions.router.routes, *pages.router.routes)
"""Their queries are written by other people's clients and links, which add to them."""


@router.get("/v1/openapi.json")
async def openapi(request: Request, _: Anybody) -> JSONResponse:
    """Gives the OpenAPI document."""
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
    if isinstance(dependant.call, RequiresScope):
        yield from dependant.call.any_of
    for each in dependant.dependencies:
        yield from scopes_of(each)


def _complete(operation: dict[str, Any], route: APIRoute) -> None:
    scopes = dict.fromkeys(scopes_of(route.dependant))
    operation["security"] = [{"bearer": [scope.value]} for scope in scopes]
    operation["responses"].pop("422", None)
    operation["responses"] |= FAILURES


def web_app(
    app: App,
    runtime: Runtime,
    owner: Person,
    settings_file: Path | None = None,
    restart: Callable[[], None] | None = None,
) -> FastAPI:
    """Building it does no I/O, and needs no event loop."""
    web = FastAPI(
        title="Memekin",
        version=version("memekin"),
        openapi_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        dependencies=[Depends(_refuse_unknown_parameters)],
        exception_handlers=dict.fromkeys(FORESEEN, _refuse),
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    web.state.parts = parts = _parts(app, runtime, owner, settings_file, restart)
    web.add_middleware(AuthMiddleware, parts[ApiSettings])
    for module in (*ROUTES, pages):
        web.include_router(module.router)
    web.include_router(router)
    return web


def _parts(
    app: App,
    runtime: Runtime,
    owner: Person,
    settings_file: Path | None,
    restart: Callable[[], None] | None,
) -> dict[Any, Any]:
    """All that a route may ask for with `Injected`, by its type."""
    cast, settings, clock, store = app.project.cast, app.project.settings, app.clock, app.store
    api, file = settings.api or ApiSettings(), (settings_file or Path("memekin.yaml")).absolute()
    editor = CharacterEditor(
        app.project,
        file.parent.resolve() / "characters",
        clock,
        app.feed,
        app.identities,
        app.pauses,
        app.reloader,
    )
    live = LiveSettings(app, runtime, file)
    settings_editor = SettingsEditor(live, restart)
    parts = (
        *(api, cast, owner, editor, live, app.project),
        *(app.feed, app.forgetting, app.identities, app.knowledge, app.memory, app.meter),
        *(app.moods, app.pauses, app.tally, app.tasks),
        *(app.community_characters, app.official_facts, app.proposer, app.room_settings),
        AuditLog(store, clock),
        KeyStore(store, clock),
        Logins(store, clock),
        RequestLimiter(api.requests_per_minute, clock),
        Bots(runtime.accounts, app, settings_editor, live),
        app.warming,
        settings_editor,
        ModelEditor(app, settings_editor),
        Scorecards(app),
        app.models,
        KnowledgeEditor(editor, clock, app.project, settings_editor),
        candidates.Candidates(),
        ChatImports(app),
        ErasingsUnderWay(),
        ApiChats(runtime.chat, cast, clock, owner),
        characters.CharacterSummaries(runtime.accounts, cast, app.moods, app.pauses, store),
        uploads.Awakener(editor, clock, app.feed, app.meter, app.models, app.project),
    )
    by_type: dict[Any, Any] = {Accounts: runtime.accounts, Clock: clock, Store: store}
    by_type |= {type(it): it for it in parts}

    def follow_the_settings() -> None:
        """These are replaced when the settings change, so no other part may hold one."""
        replaced = (app.project.settings, runtime.posts, runtime.previews)
        by_type.update({type(it): it for it in replaced})

    follow_the_settings()
    live.on_change.append(follow_the_settings)
    return by_type


async def _refuse_unknown_parameters(request: HTTPConnection) -> None:
    route = request.scope["route"]
    if request.query_params and route not in AS_OTHERS_ASK:
        fields = get_flat_params(route.dependant)
        known = [each.alias for each in fields if isinstance(each.field_info, params.Query)]
        require_known(request.query_params, known, "query parameter")


async def _refuse(request: HTTPConnection, error: Exception) -> Response:
    answer = answer_to(error, request)
    if answer.status_code == 405:  # the router names only the first of a path's routes
        routes = iter_route_contexts(request.app.routes)
        alike = (each for each in routes if each.path_regex.match(request.scope["path"]))
        methods = {method for each in alike for method in each.methods or ()}
        answer.headers["Allow"] = ", ".join(sorted(methods - {request.scope["method"]}))
    elif answer.status_code == 404 and _is_a_socket(request):
        message = "This route is a WebSocket. Open it as one, through a proxy that passes those."
        return answer_to(
            ApiError(426, "upgrade_required", message, headers={"Upgrade": "websocket"})
        )
    return answer


def _is_a_socket(request: HTTPConnection) -> bool:
    routes = (each.original_route for each in iter_route_contexts(request.app.routes))
    path = request.scope["path"]
    return any(isinstance(each, APIWebSocketRoute) and each.path == path for each in routes)
