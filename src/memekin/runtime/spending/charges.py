"""Whom a call to a model is charged to."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import StrEnum

from memekin.core.errors import MemekinError
from memekin.core.platform import Standing
from memekin.runtime.limits import Refusal


class Purpose(StrEnum):
    REPLY = "replies"
    ACTION = "actions"
    """A turn's calls beyond the one that a plain reply takes."""
    PICTURE = "pictures"
    UNASKED = "unasked"
    POST = "posts"
    SUMMARY = "summaries"


@dataclass(frozen=True, slots=True)
class Charge:
    purpose: Purpose
    character: str = ""
    community: str = ""
    """Empty for a DM."""
    person: str | None = None
    standing: Callable[[], Awaitable[Standing]] | None = None
    """The person's. It may ask the platform, so it is called only when it matters."""
    platform: str = ""
    room: str | None = None
    """A group or channel. A DM is bounded by its person's share."""


@dataclass(frozen=True, slots=True)
class Cost:
    tokens: int = 0
    dollars: float = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.tokens + other.tokens, round(self.dollars + other.dollars, 12))

    def __mul__(self, factor: float) -> "Cost":
        return Cost(round(self.tokens * factor), self.dollars * factor)

    def covers(self, other: "Cost") -> bool:
        return self.tokens >= other.tokens and self.dollars >= other.dollars


class CapReached(MemekinError):
    def __init__(self, refusal: Refusal) -> None:
        super().__init__(f"{refusal.reason[0].upper()}{refusal.reason[1:]}.")
        self.refusal = refusal
