"""Making text fit a number of tokens."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from memekin.core.models import ChatMessage, estimate_tokens
from memekin.runtime.quoting import quoted

T = TypeVar("T")

TOKENS_PER_MESSAGE = 5


def cost(message: ChatMessage) -> int:
    return estimate_tokens(message.text) + TOKENS_PER_MESSAGE


def clipped(text: str, tokens: int) -> str:
    """The text, or as much of its start as fits."""
    return _shortened(text, tokens, lambda keep: text[:keep] + "…", whole=text)


def quoted_within(text: str, tokens: int) -> str:
    """The text in quotes, without its middle if need be: the question often ends a long paste."""

    def ends(keep: int) -> str:
        return quoted(f"{text[: keep - keep // 2]} … {text[len(text) - keep // 2 :]}")

    return _shortened(text, tokens, ends, whole=quoted(text))


def fitting(items: Iterable[T], room: int, size: Callable[[T], int]) -> list[T]:
    """The first items, as many as there is room for."""
    kept = []
    for item in items:
        if (room := room - size(item)) < 0:
            break
        kept.append(item)
    return kept


def _shortened(text: str, tokens: int, render: Callable[[int], str], whole: str) -> str:
    shown, keep = whole, len(text)
    while keep and (size := estimate_tokens(shown)) > tokens:
        keep = max(0, min(keep - 1, keep * tokens // size))
        shown = render(keep)
    return shown
