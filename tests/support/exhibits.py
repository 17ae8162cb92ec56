"""Memories and drafts for the gateway to show."""

import asyncio
import contextlib
import itertools
from datetime import timedelta

from memekin.core.clock import microseconds
from memekin.memory.turns import StoredTurn
from memekin.testing import TelegramServer
from tests.support.api import open_api
from tests.support.characters import write_character
from tests.support.desk import Unmeaning
from tests.support.memes import DOGE
from tests.support.stage import Stage

CLUB = "telegram:-100"
LINES = ("such morning sun", "very tall biscuit", "many loud ducks", "wow rainy window")

_ids = itertools.count()


def turn(app, speaker, text, room=CLUB, *, days_ago=0, **fields):
    """With no `room`, in their DM with Wojak."""
    person, order = f"telegram:{speaker.lower()}", app.clock.tick()
    usual = {
        "id": str(next(_ids)),
        "room": room or f"dm:{person}",
        "audience": f"room:{room}" if room else f"direct:{person}",
        "heard_by": ("doge", "wojak") if room else ("wojak",),
        "order": order - days_ago * 86_400_000_000,
        "received": microseconds(app.clock.now()),
        "at": app.clock.now() - timedelta(days=days_ago),
        "speaker_id": person,
        "speaker": speaker,
        "text": text,
    }
    return StoredTurn(**usual | fields)


async def said(app, *arguments, **fields):
    await app.memory.record([stored := turn(app, *arguments, **fields)])
    return stored


@contextlib.asynccontextmanager
async def posting(model, *, staff=False, **options):
    """Doge's text at 09:00 and Wojak's memes at 18:00 need approval, and go to a Telegram group."""
    async with TelegramServer(flood_limits=False) as server:
        stage = Stage("telegram", server, model)
        stage.staff = server.add_group("staff")
        stage.configure(staff_room=server.target(stage.staff) if staff else None)
        model.reply = lambda _: LINES[(len(model.requests) - 1) % len(LINES)]
        shared = {"to": server.target(stage.group), "mode": "approve"}
        write_character("doge", posts={"cron": "0 9 * * *"} | shared)
        memes = {"cron": "0 18 * * *", "form": "meme"} | shared
        path = write_character("wojak", posts=memes, picture="wojak.png")
        path.with_suffix(".png").write_bytes(DOGE.read_bytes())
        async with open_api(embedder=Unmeaning(), **options) as api:
            api.stage = stage
            yield api


async def eventually(read):
    async with asyncio.timeout(30):
        while not (found := await read()):
            await asyncio.sleep(0.02)
    return found
