"""HTTP and WebSocket routes, of a running `memekin run`: from the request to its whole answer."""

import asyncio
import json
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from fastapi import FastAPI
from fastapi.routing import iter_route_contexts

from benchmarks.everything import inputs
from benchmarks.everything.asking import (
    AS_THE_CONSOLE,
    ask,
    bare_server,
    client_for,
    got,
    route,
    socket,
)
from benchmarks.everything.cases import (
    BULK,
    LOCAL_MODEL,
    Case,
    Stopwatch,
    median_time,
)
from benchmarks.everything.inputs import character, line, person, room
from benchmarks.everything.past import draft_of
from benchmarks.everything.words import RARE_WORD
from benchmarks.everything.world import ANSWER_SECONDS
from memekin.api import web

FLOOR = "a FastAPI route that returns a constant"
UNTIMED = {}


def offered():
    every = FastAPI(openapi_url=None)
    for module in (*web.ROUTES, web.pages, web):
        every.include_router(module.router)
    routes = (each.original_route for each in iter_route_contexts(every.routes))
    named = ((getattr(each, "methods", ["WS"]), each.path_format) for each in routes)
    return {"GET /healthz", *(f"{one} {path}" for methods, path in named for one in methods)}


@asynccontextmanager
async def session(world):
    """The world gains `http`, an admin's client, and `first_request`, which loads the routes."""
    async with bare_server(world) as bare:
        floor = await median_time(lambda: bare.get("/"))
    async with (
        world.running(),
        client_for(world.url, headers={"Authorization": f"Bearer {world.key}"}) as world.http,
    ):
        world.first_request = Stopwatch(world.cpu)
        with world.first_request.running():
            await ask(world, "GET /login")
        yield world, floor


async def first_request(world, watch):
    watch.seconds, watch.cpu = world.first_request.seconds, world.first_request.cpu


async def a_forced_model(world):
    """One that failed its test, and was saved all the same."""
    world.model.fail_with = 401
    await got("POST /v1/setup/model", json=model("main", name="other", force=True))(world)
    world.model.fail_with = None


async def a_meme(world):
    """Only the answer to a message that did not wait for it has its picture held."""
    talk = {"character": world.characters[0], "user": "cy"}
    world.model.script("[meme: such | speed]")
    await ask(world, "POST /v1/chat/messages", json=talk | {"text": "make a meme of it"})
    await world.settled(0.5)
    return await got("GET /v1/chat/history", "data", 0, "trace", params=talk)(world)


async def an_unclear_import(world):
    """Its dates could be in either order, so it waits to be told."""
    lines = "".join(f"03/04/25, 10:0{n} - Ana: {line(world)}\n" for n in range(5))
    file = {"file": ("chat.txt", lines)}
    id_ = await got("POST /v1/imports", "id", files=file, data={"room": inputs.word})(world)
    async with asyncio.timeout(ANSWER_SECONDS):
        while not await got("GET /v1/imports", "data", 0, "dates")(world):
            await asyncio.sleep(0.05)
    return id_


def a_new_bot(world):
    bot = world.telegram.add_bot(f"{inputs.name(world)}_bot")
    return {"platform": "telegram", "token": bot.token, "base_url": world.telegram.base_url}


def model(role, **more):
    def choice(world):
        return {"role": role, "provider": "other", "base_url": world.model.base_url, **more}

    return choice


def source(key):
    return got("GET /v1/characters/{id}", "source", key, path=EDITED)


def upload(name, content):
    return {"file": (name, content)}


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).isoformat()


def erasing(name, says='"erased":([1-9]|null)', **request):
    return route(name, says=says, **request)


def going_on(case):
    """Work that outlasts its request is waited for, so that it does not slow the next case."""

    async def run(world, watch):
        await case.run(world, watch)
        await world.settled(5)

    return replace(case, run=run)


def members_character(code):
    return COMMUNITY | {"code": code}


def first_of(kind):
    code = got(f"GET /v1/communities/{{id}}/{kind}", "data", 0, "code", path=COMMUNITY)
    return COMMUNITY | {"code": code}


def draft(number):
    return {"handle": f"{draft_of(number)}-0"}


def fact(number):
    of = {"person": person(number)}
    return of | {"id": got("GET /v1/memory/facts", "data", 0, "id", params=of)}


def a_members_name(world):
    return world.members[-1].name


def a_groups_name(world):
    return world.groups[-1].name


def chat_line(**more):
    return {"character": character(), "user": "ana", "text": line} | more


def schedule(world):
    when = f"daily {world.words.rng.randrange(10, 24)}:{world.words.rng.randrange(10, 60)}"
    return {"character": character(5), "to": room(2), "when": when, "mode": "dry-run"}


FIRST, EDITED, COMMUNITY = {"id": character()}, {"id": character(6)}, {"id": room()}
A_TURN = {
    "room": room(),
    "id": got("GET /v1/memory/turns", "data", 21, "id", params={"room": room()}),
}
A_LINE = "who here lives in Porto?"
A_CARD, A_NAME = upload("card.json", inputs.card), {"name": inputs.name, "about": line}
A_CANDIDATE = {"handle": got("POST /v1/candidates", "handle", data=A_NAME)}
A_KEY = {"id": got("POST /v1/keys", "id", json={"name": inputs.name, "scopes": ["chat"]})}
A_BOT = {"id": got("POST /v1/bots", "bot", "id", json=a_new_bot)}
THE_BOT = {"id": got("GET /v1/bots", "data", 0, "id")}
A_SCHEDULE = {"id": got("POST /v1/posts/schedules", "id", json=schedule)}
A_TRACE = {"id": got("GET /v1/traces", "data", 0, "id", params={"outcome": "replied"})}
A_CHAT, USER = got("POST /v1/chat", json=chat_line()), {"user": "ana", "character": character()}
A_MEMORY = got("POST /v1/user/remember", json=USER | {"text": "I keep a tortoise"})
A_FALLBACK = got("POST /v1/setup/model", json=model("fallback", name="stand-in"))
A_LOREBOOK = json.dumps({"entries": {"0": {"key": ["moon"], "content": "It is cheese."}}})
TOOL_CALL = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "characters"}}
AS_MCP_ASKS = {"Accept": "application/json, text/event-stream"}


def yaml(world):
    return f"name: {inputs.name(world)}\nbio: [{line(world)} x]\n"


async def foreign_file(world):
    world.file("characters/foreign.json", inputs.card(world))
    async with asyncio.timeout(ANSWER_SECONDS):
        while not (await world.http.get("/v1/characters/foreign")).is_success:
            await asyncio.sleep(0.2)
    return "foreign"


CASES = [
    Case("GET /login (the first request)", first_request),
    route("GET /healthz"),
    route("GET /"),
    route("GET /console/{name}", path={"name": "main.js"}),
    route("GET /login/{name}", path={"name": "login.js"}),
    route("GET /v1/me", says="admin"),
    route("GET /v1/openapi.json", says="paths"),
    route("GET /metrics", says="memekin_"),
    route("GET /v1/downloads", says="."),
    route("POST /v1/downloads/retry"),
    route("GET /v1/characters", grows=True),
    route("GET /v1/characters/{id}", path=FIRST, says="yaml"),
    route("GET /v1/characters/{id}/picture", path=FIRST, says="PNG"),
    route("GET /v1/models", says='"model"', grows=True),
    route("GET /v1/models/{id}", path=FIRST, says='"model"'),
    route("GET /v1/memory/people"),
    route("GET /v1/memory/people (a name)", params={"q": a_members_name}),
    route("GET /v1/memory/rooms"),
    route("GET /v1/memory/rooms (a name)", params={"q": a_groups_name}),
    route("GET /v1/memory/turns"),
    route("GET /v1/memory/turns (a room)", params={"room": room()}),
    route("GET /v1/memory/turns (a person)", params={"person": person()}),
    route("GET /v1/memory/turns (long ago)", params={"until": days_ago(60)}),
    route("GET /v1/memory/turns (a word)", params={"q": "music"}, grows=True),
    route("GET /v1/memory/turns (a rare word)", params={"q": RARE_WORD}, grows=True, excuse=BULK),
    route(
        "GET /v1/memory/turns (a first page with no match)",
        params={"q": RARE_WORD},
        goes_on=False,
        says="next",
    ),
    route("GET /v1/memory/recall", params={"character": character(), "q": A_LINE, "room": room()}),
    route("GET /v1/memory/facts", params={"person": person()}),
    route("GET /v1/memory/graph (a person)", params={"person": person()}, says="thing:"),
    route("GET /v1/memory/graph (a room)", params={"room": room()}, says="thing:"),
    route("GET /v1/memory/export", params={"person": person()}, says='"facts"'),
    route("GET /v1/names (people)", params={"of": "people"}),
    route("GET /v1/names (a person)", params={"of": "people", "q": a_members_name}),
    route("GET /v1/names (rooms)", params={"of": "rooms"}),
    route("GET /v1/names (a room)", params={"of": "rooms", "q": a_groups_name}),
    route("GET /v1/traces"),
    route("GET /v1/traces (no chatter)", params={"chatter": False}),
    route("GET /v1/traces (a name)", params={"q": lambda world: world.members[5].name}),
    route("GET /v1/traces (a person)", params={"person": person(5)}),
    route("GET /v1/traces (a character)", params={"character": character(3)}),
    route("GET /v1/traces (days ago)", params={"until": days_ago(5)}),
    route("GET /v1/traces/{id}", path=A_TRACE, says="replied"),
    route("GET /v1/moods", grows=True),
    route("GET /v1/moods/history", params={"character": character(), "community": room()}),
    route("GET /v1/analytics", says="replies", grows=True),
    route("GET /v1/analytics (a character)", params={"character": character()}, says="replies"),
    route("GET /v1/analytics/csv", says="replies", grows=True),
    route("GET /v1/analytics/spending", says="dollars", grows=True),
    route("GET /v1/audit"),
    route("GET /v1/rooms", grows=True),
    route("GET /v1/staff-room", says="telegram"),
    route("PUT /v1/staff-room", json={"room": room(2, 9)}),
    route("GET /v1/communities", grows=True),
    route("GET /v1/communities/{id}", path=COMMUNITY, says="Club"),
    route("PATCH /v1/communities/{id}", path=COMMUNITY, json={"welcomes": True}),
    route("GET /v1/communities/{id}/rooms", path=COMMUNITY),
    route("PATCH /v1/rooms/{id}", path={"id": room(0, 5)}, json={"mode": "listen"}),
    route("GET /v1/communities/{id}/facts", path=COMMUNITY),
    route("POST /v1/communities/{id}/facts", path=COMMUNITY, json={"text": line}),
    route("GET /v1/communities/{id}/jokes", path=COMMUNITY),
    route("DELETE /v1/communities/{id}/facts/{code}", path=first_of("facts")),
    route("DELETE /v1/communities/{id}/jokes/{code}", path=first_of("jokes")),
    route("GET /v1/communities/{id}/characters", path=COMMUNITY),
    route("GET /v1/communities/{id}/characters/{code}/picture", path=members_character("pepe")),
    route("POST /v1/communities/{id}/characters/{code}/approve", path=members_character("gondola")),
    route("POST /v1/communities/{id}/characters/{code}/reject", path=members_character("spoder")),
    route(
        "DELETE /v1/communities/{id}/characters/{code}",
        after=got(
            "POST /v1/communities/{id}/characters/{code}/approve", path=members_character("dolan")
        ),
        path=members_character("dolan"),
    ),
    route("POST /v1/chat", json=chat_line(), says="wow"),
    route("POST /v1/chat (to the whole cast)", json=chat_line(character=None), says="wow"),
    route("POST /v1/chat/messages", json=chat_line()),
    route("GET /v1/chat/history", after=A_CHAT, params=USER),
    route("GET /v1/chat/pictures/{id}", path={"id": a_meme}),
    route(
        "POST /v1/chat/completions",
        json={"model": character(), "user": "ben", "messages": [{"role": "user", "content": line}]},
        says="wow",
    ),
    socket("WS /v1/chat/stream", sends=chat_line(), until='"end"'),
    socket(
        "WS /v1/chat/watch",
        lambda world: f"?user=ana&character={world.characters[0]}",
        prompted_by=got("POST /v1/chat/messages", json=chat_line()),
        until='"reply"',
    ),
    socket("WS /v1/events", prompted_by=A_CHAT, until="replied"),
    route("POST /mcp", json=TOOL_CALL, headers=AS_MCP_ASKS, says='"isError":false', grows=True),
    route("POST /v1/user/remember", json=USER | {"text": line}),
    route(
        "POST /v1/user/recall",
        after=A_MEMORY,
        json=USER | {"query": "my tortoise"},
        says="tortoise",
    ),
    route(
        "POST /v1/user/forget",
        after=A_MEMORY,
        json={"user": "ana", "words": "tortoise"},
        says="[1-9]",
    ),
    route("GET /v1/posts", grows=True),
    route("GET /v1/posts/drafts"),
    route("GET /v1/posts/drafts/{handle}/picture", path=draft(0)),
    route("PUT /v1/posts/drafts/{handle}", path=draft(1), json={"text": "new words"}),
    route("POST /v1/posts/drafts/{handle}/approve", path=draft(2), says='"state":"posted"'),
    route("POST /v1/posts/drafts/{handle}/redo", path=draft(3), says="wow"),
    route("POST /v1/posts/drafts/{handle}/reject", path=draft(4)),
    route("GET /v1/posts/schedules", grows=True),
    route("POST /v1/posts/preview", json=schedule),
    route("POST /v1/posts/sample", json=schedule, says="wow"),
    route("POST /v1/posts/schedules", json=schedule),
    route("PATCH /v1/posts/schedules/{id}", path=A_SCHEDULE, json={"about": ["soup"]}),
    route("POST /v1/posts/schedules/{id}/now", path=A_SCHEDULE, says="wow"),
    route("POST /v1/posts/schedules/{id}/pause", path=A_SCHEDULE),
    route("POST /v1/posts/schedules/{id}/resume", path=A_SCHEDULE),
    route("DELETE /v1/posts/schedules/{id}", path=A_SCHEDULE),
    route("POST /v1/characters/{id}/pause", path={"id": character(9)}),
    route("POST /v1/characters/{id}/wake", path={"id": character(9)}),
    route("POST /v1/characters/{id}/validate", path=EDITED, json={"yaml": source("yaml")}),
    route("POST /v1/characters/{id}/form", path=EDITED, json={"yaml": source("yaml")}),
    route(
        "POST /v1/characters/{id}/preview",
        path=EDITED,
        json={"yaml": source("yaml"), "message": line},
        says="wow",
    ),
    route("POST /v1/characters/{id}/examples", path=EDITED, json={"message": line, "reply": line}),
    route("PATCH /v1/characters/{id}", path=EDITED, json={"changes": {"scenario": line}}),
    route("PUT /v1/characters/{id}/picture", path=EDITED, files=upload("a.png", inputs.PICTURE)),
    route(
        "PUT /v1/characters/{id}", path=EDITED, json={"yaml": yaml, "revision": source("revision")}
    ),
    route("POST /v1/characters", json={"yaml": yaml}),
    route("POST /v1/characters/import", files=A_CARD),
    route("POST /v1/characters/awaken (from words)", data=A_NAME),
    route(
        "POST /v1/characters/awaken",
        files=upload("meme.png", inputs.PICTURE),
        data={"name": inputs.name},
        excuse=LOCAL_MODEL,
    ),
    route("POST /v1/characters/{id}/convert", path={"id": foreign_file}),
    route("DELETE /v1/characters/{id}", path={"id": character(8)}),
    route("POST /v1/candidates", files=A_CARD),
    route("GET /v1/candidates", after=A_CANDIDATE),
    route(
        "GET /v1/candidates/{handle}/picture",
        path={
            "handle": got(
                "POST /v1/candidates", "handle", files=upload("a.png", inputs.PICTURE), data=A_NAME
            )
        },
    ),
    route(
        "POST /v1/candidates/{handle}/preview", path=A_CANDIDATE, json={"message": line}, says="wow"
    ),
    route("POST /v1/candidates/{handle}/accept", path=A_CANDIDATE),
    route("DELETE /v1/candidates/{handle}", path=A_CANDIDATE),
    route("GET /v1/knowledge", says="faq.md"),
    route("POST /v1/knowledge", files=upload("more.md", lambda world: world.words.faq(20))),
    route(
        "POST /v1/lorebooks",
        files=upload("lore.json", A_LOREBOOK),
        data={"character": character(4)},
    ),
    route(
        "DELETE /v1/knowledge/{id}",
        path={"id": got("POST /v1/knowledge", "id", data={"text": line})},
    ),
    route("POST /v1/imports/{id}/dates", path={"id": an_unclear_import}, json={"dates": "dmy"}),
    route("GET /v1/imports", after=an_unclear_import),
    route("DELETE /v1/imports/{id}", path={"id": an_unclear_import}),
    route("POST /v1/imports", files=upload("result.json", inputs.chat_export)),
    route("GET /v1/memory/former", after=inputs.started_afresh),
    going_on(route("POST /v1/memory/former", params={"character": inputs.started_afresh})),
    erasing("GET /v1/memory/facts/preview", params=fact(0), says='"text"'),
    erasing("GET /v1/memory/turns/preview", params=A_TURN, says='"text"'),
    erasing("PUT /v1/memory/facts", params=fact(0), json={"text": "I live in Oslo"}, says="Oslo"),
    erasing("DELETE /v1/memory/facts", params=fact(1)),
    erasing("DELETE /v1/memory/turns", params=A_TURN),
    erasing("DELETE /v1/memory/rooms", params={"id": room(1, 1)}, excuse=BULK),
    route("GET /v1/memory/erasing", params={"id": room(1, 1)}),
    route("GET /v1/keys"),
    route("POST /v1/keys", json={"name": "site", "scopes": ["chat"]}),
    route("PATCH /v1/keys/{id}", path=A_KEY, json={"personal": True}),
    route("POST /v1/keys/{id}/renew", path=A_KEY),
    route("DELETE /v1/keys/{id}", path=A_KEY),
    route("GET /v1/setup", says="stand-in"),
    route("GET /v1/setup/model", says="stand-in"),
    route("GET /v1/setup/caps"),
    route("PATCH /v1/setup/caps", json={"tokens_per_day": 50_000_000}),
    route("GET /v1/setup/estimate"),
    route("POST /v1/setup/models", json=model("fallback"), says="stand-in"),
    route("POST /v1/setup/model/{role}/test", path={"role": "main"}, says='"ok"'),
    route("POST /v1/setup/model", json=model("fallback", name="stand-in"), says='"saved":true'),
    route("DELETE /v1/setup/model/{role}", after=A_FALLBACK, path={"role": "fallback"}),
    route("POST /v1/setup/model/{role}/undo", after=a_forced_model, path={"role": "main"}),
    route("GET /v1/setup/scorecard"),
    route("POST /v1/setup/scorecard", json={}),
    route("DELETE /v1/setup/scorecard"),
    route("GET /v1/bots"),
    route("POST /v1/bots/{id}/test", path=THE_BOT, says='"ok"'),
    route("PUT /v1/bots/{id}/token", path=THE_BOT, json={"token": lambda world: world.bot.token}),
    route("PATCH /v1/bots/{id}", path=THE_BOT, json={"characters": [character()]}),
    route("POST /v1/bots/{id}/reconnect", path=THE_BOT),
    route("POST /v1/bots", json=a_new_bot, says='"saved":true'),
    route("POST /v1/setup/account", json=a_new_bot, says='"saved":true'),
    route("DELETE /v1/bots/{id}", path=A_BOT),
    going_on(erasing("DELETE /v1/memory/people", params={"id": person(2)}, excuse=BULK)),
    route("POST /login", json={"token": lambda world: world.key}, headers=AS_THE_CONSOLE),
    route("POST /logout"),
    route("POST /v1/setup/restart"),
]
