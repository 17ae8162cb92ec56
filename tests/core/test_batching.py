import asyncio

import pytest

from memekin.core.batching import LARGEST_BATCH, Batcher


async def test_callers_a_few_steps_apart_share_a_trip():
    trips = []

    async def send(kind, items):
        trips.append((kind, items))
        return len(trips)

    async def call(kind, steps):
        for _ in range(steps):
            await asyncio.sleep(0)
        return await batcher.submit(kind, [steps])

    batcher = Batcher(send)
    assert await asyncio.gather(call("a", 0), call("a", 5), call("b", 2)) == [1, 1, 2]
    assert trips == [("a", [0, 5]), ("b", [2])]


async def test_a_failed_trip_fails_only_those_who_were_on_it():
    async def send(_kind, items):
        if "bad" in items:
            raise OSError("no")
        return items

    batcher = Batcher(send)
    first, second, third = (
        asyncio.create_task(batcher.submit(None, [item], weight=LARGEST_BATCH // 2))
        for item in ("bad", "beside", "later")
    )
    for task in (first, second):
        with pytest.raises(OSError, match="no"):
            await task
    assert await third == ["later"]
