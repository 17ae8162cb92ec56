"""The routes, put together."""

from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse

from memekin.api import pages
from memekin.api.errors import Refused
from memekin.api.gateway import Gateway
from memekin.api.routes import (
    analytics,
    characters,
    chat,
    completions,
    events,
    keys,
    memory,
    moods,
    posts,
    setup,
    traces,
)
from memekin.core.errors import MemekinError

ROUTES = (
    characters,
    chat,
    completions,
    memory,
    moods,
    posts,
    traces,
    analytics,
    events,
    keys,
    setup,
)


def web_app(gateway: Gateway) -> FastAPI:
    web = FastAPI(title="Memekin", version=version("memekin"), docs_url=None, redoc_url=None)
    web.state.gateway = gateway
    for module in (*ROUTES, pages):
        web.include_router(module.router)

    @web.exception_handler(MemekinError)
    async def refuse(_: Request, error: MemekinError) -> JSONResponse:
        refused = Refused.of(error)
        return JSONResponse(refused.body, refused.status, refused.headers)

    return web
