"""The steps that bring stored data from an earlier format to the present one."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from memekin.store.store import Store


@dataclass(frozen=True, slots=True)
class Migration:
    name: str
    apply: Callable[[Store], Awaitable[None]]
    """Must be safe to repeat: a crash or a second process may run it again."""


MIGRATIONS: tuple[Migration, ...] = ()
"""Append only. The format's version is one more than the number of steps."""
