"""Reads made ahead of need, so that a step which consults many records waits for one trip."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from memekin.store.documents import Document, Find, Get, Query, Read

TRUSTED_SECONDS = 0.5
"""Of real time, since it may be another process that changes a record."""

_current: ContextVar["Foresight | None"] = ContextVar("foresight", default=None)


class Foresight:
    """Each answer is given once, to the task that asked, and only while it is fresh."""

    def __init__(self, reads: Sequence[Read], answers: Sequence[list[Document]]) -> None:
        self._task = asyncio.current_task()
        self._until = time.monotonic() + TRUSTED_SECONDS
        self._hidden = _current.get()
        self._answers: dict[tuple[str, str | Query], list[Document]] = {}
        for read, documents in zip(reads, answers, strict=True):
            match read:
                case Find(collection, query):
                    self._answers[collection, query] = documents
                case Get(collection, ids):
                    self._answers |= {(collection, id_): [] for id_ in ids}
                    self._answers |= {(collection, each.id): [each] for each in documents}

    @contextmanager
    def in_force(self) -> Iterator[None]:
        """It hides any other meanwhile, whose answers would be older."""
        token = _current.set(self)
        try:
            yield
        finally:
            self._answers.clear()
            _current.reset(token)

    def take(self, collection: str, asked: str | Query) -> list[Document] | None:
        if self._task is asyncio.current_task() and time.monotonic() < self._until:
            return self._answers.pop((collection, asked), None)
        return None

    def drop(self, collection: str | None) -> None:
        kept = {key: it for key, it in self._answers.items() if collection not in (None, key[0])}
        self._answers = kept
        if self._hidden:
            self._hidden.drop(collection)


def foreseen(collection: str, asked: str | Query) -> list[Document] | None:
    """The answer for an id or a query, if it was read ahead."""
    foresight = _current.get()
    return foresight.take(collection, asked) if foresight else None


def outdate(collection: str | None = None) -> None:
    """Drop what was read ahead from one collection, or from all."""
    if foresight := _current.get():
        foresight.drop(collection)
