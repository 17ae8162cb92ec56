"""The way from a plugin's thread to the event loop."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from typing import TypeVar

from memekin.core.errors import ActionError

T = TypeVar("T")


class Bridge:
    """It is raised when the call is over, so code that was given up on can do no more."""

    def __init__(self) -> None:
        self.is_raised = False
        self._loop, self._home = asyncio.get_running_loop(), threading.current_thread()

    def cross(self, work: Callable[..., Awaitable[T]], *arguments: object) -> T:
        async def on_the_loop() -> T:
            if self.is_raised:
                raise ActionError("This context's call is over.")
            return await work(*arguments)

        assert threading.current_thread() is not self._home, "the loop would wait for itself"
        return asyncio.run_coroutine_threadsafe(on_the_loop(), self._loop).result()
