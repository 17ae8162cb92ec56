"""Another character that takes an id starts afresh, and an edit never costs a memory."""

import asyncio
from contextlib import chdir, contextmanager, nullcontext
from functools import partial
from pathlib import Path

import pytest

from memekin.api.routes import memory as memory_routes
from memekin.app import Project, open_app
from memekin.app.runtime import Runtime
from memekin.emotion.mood import BONDS
from memekin.memory.imports import local_person
from memekin.runtime.privacy import succession
from tests.support.api import open_api
from tests.support.characters import write_character
from tests.support.stage import memekin, write_settings

IMP = {"name": "Imp", "bio": "A small red devil who hides socks."}
FROG = {"name": "Frog", "bio": "A calm amphibian on a unicycle."}
NAMESAKE = FROG | {"name": "Imp"}

on_sqlite = pytest.mark.parametrize("database", [None], ids=["sqlite"])


@pytest.fixture
async def opened(model, database, clock):
    """The imp has been told of a cat."""

    def opened():
        return open_app(Project.load(None), clock=clock)

    write_settings(model, database)
    write_character("monk")
    write_character("imp", **IMP)
    async with opened() as app:
        await say(app, "my cat is called Biscuit")
    return opened


async def say(app, text):
    await Runtime(app).chat.dm(app.project.cast["imp"], text, local_person("ana"))


async def knows(app, model):
    await say(app, "what is my cat called?")
    return "Biscuit" in model.requests[-1].text


async def change(app, fields):
    async with app.reloader.changing():
        write_character("imp", **fields) if fields else Path("characters/imp.yaml").unlink()


@pytest.mark.parametrize("at_once", [1, succession.ANNOUNCED_AT_ONCE])
async def test_another_character_starts_afresh_and_the_first_finds_its_memory_again(
    opened, model, caplog, monkeypatch, at_once
):
    monkeypatch.setattr(succession, "ANNOUNCED_AT_ONCE", at_once)
    async with opened() as app:
        for fields in (None, FROG):
            await change(app, fields)
        assert not await knows(app, model)
        assert "memekin memory inherit imp" in caplog.text
        await say(app, "my dog is called Waffle")
        for fields in (None, IMP):
            await change(app, fields)
        assert await knows(app, model)
        assert "Waffle" not in model.requests[-1].text


@on_sqlite
@pytest.mark.parametrize(
    "changes",
    [[FROG], [IMP | {"name": "Lucy"}], [None, IMP], [None, NAMESAKE], [None, IMP | {"name": "Lu"}]],
)
async def test_an_edit_or_a_briefly_missing_file_costs_no_memory(opened, model, changes):
    async with opened() as app:
        for fields in changes:
            await change(app, fields)
    async with opened() as app:
        assert await knows(app, model)


@on_sqlite
@pytest.mark.parametrize(
    ("fields", "is_the_same"), [(FROG, False), (NAMESAKE, True), (IMP | {"name": "Lucy"}, True)]
)
async def test_a_file_that_changed_while_stopped_is_judged_by_name_and_persona(
    opened, model, fields, is_the_same
):
    write_character("imp", **fields)
    async with opened() as app:
        assert await knows(app, model) is is_the_same


@on_sqlite
async def test_the_owner_chooses_at_the_command_line(opened, model):
    for command, has_it in [("afresh", False), ("inherit", True)]:
        assert (await memekin("memory", command, "imp"))[0] == 0
        async with opened() as app:
            assert await knows(app, model) is has_it
    code, _, error = await memekin("memory", "inherit", "imp")
    assert (code, "No other character" in error) == (1, True)


@on_sqlite
@pytest.mark.parametrize(("seconds", "first"), [(60, 204), (0, 202)])
async def test_the_owner_chooses_through_the_api_after_deleting_a_character(
    opened, model, monkeypatch, seconds, first
):
    monkeypatch.setattr(memory_routes, "INHERITING_SECONDS", seconds)
    async with open_api() as api:
        admin = await api.client("admin")
        await admin.delete("/v1/characters/imp")
        await admin.post("/v1/characters", json={"yaml": f"name: Imp\nbio: {FROG['bio']}\n"})
        assert not await knows(api.app, model)
        formers = (await admin.get("/v1/memory/former")).json()["data"]
        assert formers == [{"character": "imp", "former": "Imp"}]
        done, inherit = asyncio.Event(), api.app.identities.inherit

        async def inherit_and_tell(id_):
            await inherit(id_)
            done.set()

        monkeypatch.setattr(api.app.identities, "inherit", inherit_and_tell)
        give = partial(admin.post, "/v1/memory/former", params={"character": "imp"})
        assert (await give()).status_code == first
        await done.wait()
        assert (await give()).status_code == 404
        assert await knows(api.app, model)


@contextmanager
def another_project(model, database):
    Path("other").mkdir()
    with chdir("other"):
        write_settings(model, database)
        write_character("monk")
        yield


@on_sqlite
@pytest.mark.parametrize("cause", ["another cast", "a typo"])
async def test_a_rename_costs_no_memory_after_a_start_without_the_character(
    opened, model, database, clock, cause
):
    Path("characters/imp.yaml").write_text("name: [Imp")
    with another_project(model, database) if cause == "another cast" else nullcontext():
        async with opened():
            pass
    clock.advance(hours=1)
    write_character("imp", **IMP | {"name": "Lucy"})
    async with opened() as app:
        assert await knows(app, model)


async def test_another_project_takes_no_memory_from_a_running_character(opened, model, database):
    async with opened() as app:
        bonds = await app.store.all(BONDS)
        with another_project(model, database):
            write_character("imp", **FROG)
            async with opened():
                pass
        assert await app.store.all(BONDS) == bonds != []
        assert await knows(app, model)


async def test_starting_afresh_and_inheriting_tell_how_many_turns_they_have_read(opened):
    read = []
    async with opened() as app:
        await app.identities.start_afresh(app.project.cast["imp"], read.append)
        await app.identities.inherit("imp", read.append)
    assert read == [2, 2]
