from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from memekin.testing import Harness

WIKIPEDIA = Path(__file__).parents[2] / "plugins/wikipedia.py"
SHIBA = {"query": {"pages": [{"title": "Shiba Inu", "extract": "A breed of dog."}]}}


@pytest.fixture
async def searches(monkeypatch):
    """What a stand-in for the API was asked."""
    asked = []

    async def search(request):
        asked.append(request.query)
        topic = request.query["gsrsearch"]
        body = SHIBA if topic == "shiba" else {"batchcomplete": True}
        return web.json_response(body, status=503 if topic == "outage" else 200)

    app = web.Application()
    app.router.add_get("/w/api.php", search)
    async with TestServer(app) as server:
        monkeypatch.setenv("WIKIPEDIA_API", str(server.make_url("/w/api.php")))
        yield asked


async def test_it_tells_what_the_api_found_and_words_stay_a_parameter(searches):
    async with Harness(WIKIPEDIA, actions=["look_up"]) as chat:
        assert await chat.say("Ana", "/wiki shiba") == "Shiba Inu: A breed of dog."
        assert "not answering" in await chat.say("Ana", "/wiki outage")
        assert "nothing on that" in await chat.say("Ana", "/wiki ../a&action=edit#b")
    assert searches[-1]["gsrsearch"] == "../a&action=edit#b"
    assert searches[-1].getall("action") == ["query"]
