"""Keeping PyMongo's client from a deadlock on Python 3.11.

It waits for a server with `wait_for(condition.wait())`, which before 3.12 runs in a task of its
own. A caller that is cancelled while that task takes the lock back leaves it locked for good, and
every later call then waits without a limit. An election under load is enough.
"""

import asyncio
import sys
from collections.abc import Awaitable
from typing import TypeVar

import pymongo.lock

T = TypeVar("T")


def make_waits_safe_to_cancel() -> None:
    if sys.version_info < (3, 12):
        vars(pymongo.lock)["wait_for"] = _wait_in_place


async def _wait_in_place(waiting: Awaitable[T], timeout: float | None) -> T:
    async with asyncio.timeout(timeout):
        return await waiting
