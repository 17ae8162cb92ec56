"""Asking a server over HTTP and WebSockets, for the routes and the pages."""

import asyncio
import json
import sys
from contextlib import asynccontextmanager
from urllib.parse import quote

import httpx2
from websockets.asyncio.client import connect

from benchmarks.everything.cases import (
    Case,
    expect,
    resolved,
    subject_of,
)
from benchmarks.everything.world import ANSWER_SECONDS, Failed, stopping
from tests.support.servers import free_port

BARE = """
import sys, uvicorn
from fastapi import FastAPI, responses

web = FastAPI()
@web.get("/")
async def page():
    return responses.HTMLResponse("<main>hi</main>")
uvicorn.run(web, port=int(sys.argv[1]), log_level="error")
"""
AS_THE_CONSOLE = {"X-Memekin-Console": "1"}


def client_for(url, **options):
    return httpx2.AsyncClient(base_url=url, timeout=ANSWER_SECONDS, trust_env=False, **options)


@asynccontextmanager
async def bare_server(world):
    """Gives a client of it."""
    process = await world.start(sys.executable, "-c", BARE, port := free_port())
    async with stopping(process), client_for(f"http://127.0.0.1:{port}") as client:
        async with asyncio.timeout(ANSWER_SECONDS):
            while True:
                try:
                    await client.get("/")
                    break
                except httpx2.ConnectError:
                    await asyncio.sleep(0.1)
        yield client


async def ask(world, route, path=None, *, goes_on=True, **request):
    """The answer. Like the console, it goes on past a page that is empty."""
    method, pattern = route.split()
    url = pattern.format_map({key: quote(str(it), safe="") for key, it in (path or {}).items()})
    while True:
        answer = await world.http.request(method, url, **request)
        if not answer.is_success:
            why = world.log if answer.is_server_error else answer.text[:500]
            raise Failed(f"{route} answered {answer.status_code}: {why}")
        if not (
            goes_on and answer.text.startswith('{"data":[],') and (cursor := answer.json()["next"])
        ):
            return answer
        request["params"] = request.get("params", {}) | {"cursor": cursor}


def route(name, *, says="", after=None, grows=False, excuse="", **request):
    """`after` is done first. A list must have something in it, unless the case `says` otherwise."""

    async def run(world, watch):
        await resolved(after, world)
        given = await resolved(request, world)
        await world.settled()
        with watch.running():
            answer = await ask(world, subject_of(name), **given)
        expect(says or r'^(?!\{"data":\[\])', answer.text)

    return Case(name, run, grows, excuse)


def got(route, *keys, **request):
    """An argument that is a part of another route's answer."""

    async def find(world):
        answer = await ask(world, route, **await resolved(request, world))
        found = answer.json() if keys else None
        for key in keys:
            found = found[key]
        return found

    return find


def socket(name, query="", *, sends=None, prompted_by=None, until):
    """Timed from connecting to a frame. `prompted_by` is a request that brings that about."""

    async def run(world, watch):
        url = f"{world.url.replace('http', 'ws')}{name.split()[1]}{await resolved(query, world)}"
        frame = await resolved(sends, world)
        with watch.running():
            headers = {"Authorization": f"Bearer {world.key}"}
            async with (
                asyncio.timeout(ANSWER_SECONDS),
                connect(url, additional_headers=headers, proxy=None) as it,
            ):
                await (it.send(json.dumps(frame)) if frame else prompted_by(world))
                while until not in await it.recv():
                    pass

    return Case(name, run)
