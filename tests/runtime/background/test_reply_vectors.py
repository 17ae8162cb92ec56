"""Replies get their vectors while nobody waits, so that an erasing need not make them."""

import asyncio

import pytest

from memekin.app import Project, open_app
from memekin.core.errors import ModelError
from memekin.core.messages import Person
from memekin.memory.turns import TURNS
from memekin.runtime.background import reply_vectors
from memekin.runtime.pipeline import Pipeline
from tests.support.stage import write_settings
from tests.support.wire import GROUP, Line

GUS, BEN = Person("wire:7", "Gus"), Person("wire:8", "Ben")
PIZZA = "Pineapple belongs on pizza."

on_sqlite = pytest.mark.parametrize("database", [None], ids=["sqlite"])


@pytest.fixture
async def line(model, database, clock, monkeypatch):
    """Two replies are stored, and have settled."""
    monkeypatch.setattr(reply_vectors, "QUIET_SECONDS", 0.01)
    write_settings(model, database, memory={"notice": "off"})
    async with open_app(Project.load(None), clock=clock) as app:
        line = Line(app, model)
        await line.say(GROUP, GUS, "I keep bees", "Such honey, many hives.")
        await line.say(GROUP, BEN, "favourite food?", PIZZA)
        clock.advance(hours=1)
        yield line


async def bare(line):
    return [turn.text for turn in await line.app.store.all(TURNS) if not turn.vector]


async def test_once_replies_have_vectors_an_erasing_embeds_nothing(line, monkeypatch):
    assert len(await bare(line)) == 2
    await line.app.reply_vectors.catch_up()
    assert await bare(line) == []
    monkeypatch.setattr(line.app.embedder, "embed", None)
    await line.app.forgetting.person(GUS.id, line.app.clock.tick())
    assert await line.remembered() == ["doge, favourite food?", PIZZA]


@on_sqlite
async def test_it_goes_on_from_where_it_stopped_even_after_an_outage(line, monkeypatch):
    async def fail(texts):
        raise ModelError("It is out.")

    with monkeypatch.context() as patch:
        patch.setattr(line.app.embedder, "embed", fail)
        await line.app.reply_vectors.catch_up()
    line.app.clock.advance(hours=1)
    await line.say(GROUP, BEN, "and to drink?", "Tea.")
    await line.app.reply_vectors.catch_up()
    assert await bare(line) == ["Tea."]
    line.app.clock.advance(hours=1)
    await line.app.reply_vectors.catch_up()
    assert await bare(line) == []


@on_sqlite
async def test_it_waits_while_a_room_is_served(line, monkeypatch):
    is_served = asyncio.Event()
    monkeypatch.setattr(Pipeline, "serve", lambda *_, until: is_served.wait())
    serving = asyncio.create_task(line.runtime.rooms_in_hand.serve(GROUP.id))
    catching_up = asyncio.create_task(line.app.reply_vectors.catch_up())
    await asyncio.wait([catching_up], timeout=0.5)
    assert len(await bare(line)) == 2
    is_served.set()
    await asyncio.gather(serving, catching_up)
    assert await bare(line) == []


@on_sqlite
async def test_a_reply_that_is_erased_meanwhile_stays_erased(line, monkeypatch):
    embed = line.app.embedder.embed

    async def erasing_first(texts):
        await line.app.forgetting.room(GROUP.id)
        return await embed(texts)

    monkeypatch.setattr(line.app.embedder, "embed", erasing_first)
    await line.app.reply_vectors.catch_up()
    assert await line.remembered() == []


@pytest.mark.parametrize("is_hosted", [False, True])
async def test_only_an_embedder_on_this_machine_is_given_the_work(model, is_hosted):
    hosted = {"embedder": {"name": "vectors", "base_url": model.base_url}}
    write_settings(model, **hosted if is_hosted else {})
    async with open_app(Project.load(None)) as app:
        work = [task.do for task in app.shared_periodic_tasks()]
        assert (app.reply_vectors.catch_up in work) != is_hosted
