"""How often a key may ask, and how often an address may guess."""

import math
import time

from limits import RateLimitItem, RateLimitItemPerMinute
from limits.aio.storage import MemoryStorage
from limits.aio.strategies import FixedWindowRateLimiter

from memekin.api.caller import Caller
from memekin.api.errors import too_soon

GUESSES = RateLimitItemPerMinute(60)
MOST_ADDRESSES = 1024
"""Addresses share this many counters, since one stranger may have billions of them."""


class Rates:
    """Both methods raise `Refused` when the limit is passed."""

    def __init__(self, requests_per_minute: int) -> None:
        self._requests = RateLimitItemPerMinute(requests_per_minute)
        self._limiter = FixedWindowRateLimiter(MemoryStorage())

    async def count_request(self, caller: Caller) -> None:
        problem = f"`api.requests_per_minute` allows each key {self._requests.amount:,}"
        await self._count(self._requests, f"key {caller.id}", problem)

    async def count_guess(self, address: str) -> None:
        """Only wrong secrets come here, so nobody can lock out one that is right."""
        counter = f"address {hash(address) % MOST_ADDRESSES}"
        await self._count(GUESSES, counter, "Too many wrong keys came from this address")

    async def _count(self, limit: RateLimitItem, counter: str, problem: str) -> None:
        if await self._limiter.hit(limit, counter):
            return
        window = await self._limiter.get_window_stats(limit, counter)
        wait = max(1, math.ceil(window.reset_time - time.time()))
        raise too_soon(f"{problem}. Try again in {wait} s.", wait)
