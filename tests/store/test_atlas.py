import asyncio

import pymongo
import pytest

from memekin.core.clock import Clock
from memekin.core.errors import StoreUnavailable
from memekin.store.documents import Document, Put
from memekin.store.mongo import MongoDocuments
from tests.support.atlas import WRITES, Atlas
from tests.support.host import eventually

FULL = "you are over your space quota, using 513 MB of 512 MB"
pytestmark = pytest.mark.parametrize(("platform", "database"), [("telegram", None)])


@pytest.fixture
async def atlas(mongo_url, platform, database):
    async with Atlas(mongo_url) as atlas:
        yield atlas
    with pymongo.MongoClient(mongo_url) as client:
        client.drop_database(atlas.database)


@pytest.fixture
async def documents(atlas):
    yield (documents := MongoDocuments.connect(atlas.url, Clock()))
    await documents.close()


async def test_sixty_dms_at_once_are_all_answered(stage, atlas):
    stage.configure(database=atlas.url)
    async with stage.running():
        people = [stage.server.add_user(f"Member {number}") for number in range(60)]
        for person in people:
            stage.say(stage.server.dm(person, stage.bot), person, "hi")
        await stage.sent(60)
    assert len({sent.room.id for sent in stage.server.sent}) == 60
    assert (set(stage.lines), atlas.refused) == ({"Doge: gm"}, [])


async def test_a_message_waits_while_the_cluster_is_full(stage, atlas, caplog):
    stage.configure(database=atlas.url)
    async with stage.running():
        atlas.refuses = dict.fromkeys(WRITES, FULL)
        stage.say(stage.dm, stage.ana, "hi")
        await eventually(lambda: FULL in caplog.text)
        atlas.refuses = {}
        assert await stage.sent(1) == ["Doge: gm"]
    assert "password" not in caplog.text


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (FULL, "513 MB of 512 MB. Move to a larger tier"),
        ("cannot create a new collection -- already using 500 collections of 500", "of 500. That"),
        ("user is not allowed to do action [update] on [memekin.memekin_c]", "readWrite"),
        ("bad auth : authentication failed", "password"),
    ],
)
async def test_a_refusal_is_told_with_its_own_cause(atlas, documents, words, told):
    atlas.refuses = dict.fromkeys(WRITES, words)
    calls = documents.write([Put("c", Document("a"))]), documents.insert("c", Document("b"))
    for error in await asyncio.gather(*calls, return_exceptions=True):
        assert isinstance(error, StoreUnavailable)
        assert told in str(error)
        assert ("password" in str(error)) == (told == "password")
