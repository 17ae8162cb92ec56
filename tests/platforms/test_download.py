import asyncio

import aiohttp
import pytest
from aiohttp import web
from yarl import URL

from memekin.core.errors import PlatformError
from memekin.platforms import download
from memekin.testing.server import StandIn


class Unruly(StandIn):
    def routes(self):
        return [web.get("/secret/{manner}", self.serve)]

    async def serve(self, request):
        manner = request.match_info["manner"]
        if manner == "moved":
            raise web.HTTPFound("/secret/endless")
        response = web.StreamResponse()
        await response.prepare(request)
        while manner == "endless":
            await response.write(bytes(2**18))
            await asyncio.sleep(0)
        await asyncio.Event().wait()


@pytest.mark.parametrize(
    ("manner", "seconds", "cause"),
    [
        ("moved", 20, "HTTP 302"),
        ("endless", 20, "over 10 MiB"),
        ("stalled", 0.05, "did not arrive"),
    ],
)
async def test_a_download_is_bounded(manner, seconds, cause, monkeypatch):
    monkeypatch.setattr(download, "FETCH_SECONDS", seconds)
    async with Unruly() as server, aiohttp.ClientSession() as session:
        with pytest.raises(PlatformError, match=cause) as raised:
            await download.download(session, URL(f"{server.origin}/secret/{manner}"))
    assert "secret" not in str(raised.value)
