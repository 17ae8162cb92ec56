"""A stand-in model that takes a fixed time over each call."""

import asyncio

from memekin.testing import ModelServer


class SlowModel(ModelServer):
    def __init__(self, seconds):
        super().__init__()
        self._seconds = seconds

    async def _complete(self, http):
        await asyncio.sleep(self._seconds)
        return await super()._complete(http)
