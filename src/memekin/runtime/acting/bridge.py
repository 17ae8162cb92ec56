"""The way from a plugin's thread to the event loop."""

import asyncio
import json
import threading
from collections.abc import Awaitable, Callable
from typing import TypeVar

from pydantic_core import PydanticSerializationError, to_json

from memekin.core.errors import ActionError

T = TypeVar("T")

LARGEST_VALUE_BYTES = 16_000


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


def as_json(value: object) -> str:
    """Raises `TypeError`, which is the plugin's fault, or `ActionError`, which is the member's."""
    try:
        encoded = to_json(value, inf_nan_mode="null")
    except PydanticSerializationError:
        raise TypeError("Only what JSON can hold can be stored.") from None
    if len(encoded) > LARGEST_VALUE_BYTES:
        raise ActionError(f"That is too much to keep: the limit is {LARGEST_VALUE_BYTES:,} bytes.")
    return encoded.decode()


def from_json(text: str | None, default: object = None) -> object:
    return default if text is None else json.loads(text)
