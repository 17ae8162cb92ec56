"""The routes, put together."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi.routing import iter_route_contexts
from starlette.requests import HTTPConnection
from starlette.responses import Response

from memekin.api import openapi, pages
from memekin.api.faults import FORESEEN, answer_to
from memekin.api.gate import Gate
from memekin.api.gateway import Gateway
from memekin.api.rates import Rates
from memekin.api.routes import (
    analytics,
    characters,
    chat,
    completions,
    events,
    keys,
    login,
    mcp,
    memory,
    moods,
    posts,
    setup,
    traces,
    user,
)

ROUTES = (
    characters,
    chat,
    completions,
    mcp,
    user,
    memory,
    moods,
    posts,
    traces,
    analytics,
    events,
    keys,
    login,
    setup,
)


def web_app(gateway: Gateway) -> FastAPI:
    web = FastAPI(
        title="Memekin",
        version=version("memekin"),
        openapi_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(FORESEEN, _refuse),
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    web.state.gateway = gateway
    web.state.rates = Rates(gateway.settings.requests_per_minute)
    web.add_middleware(Gate, gateway.settings)
    for module in (*ROUTES, openapi, pages):
        web.include_router(module.router)
    return web


async def _refuse(request: HTTPConnection, error: Exception) -> Response:
    answer = answer_to(error)
    if answer.status_code == 405:  # the router names only the first of a path's routes
        routes = iter_route_contexts(request.app.routes)
        alike = (each for each in routes if each.path_regex.match(request.scope["path"]))
        methods = {method for each in alike for method in each.methods or ()}
        answer.headers["Allow"] = ", ".join(sorted(methods - {request.scope["method"]}))
    return answer
