"""The search for turns, by words, meaning and the shape of the conversation."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from memekin.memory.index import View
from memekin.memory.search.choosing import choose
from memekin.memory.search.question import Query
from memekin.memory.search.weighing import survey
from memekin.memory.turns import StoredTurn

__all__ = ["Query", "View", "rank"]


class StaleView(RuntimeError):
    """The index changed after the view was made, as it may once a recall has been cancelled."""


def rank(views: Sequence[View], query: Query, limit: int) -> list[tuple[StoredTurn, float]]:
    """The relevant turns with their scores, the best first."""
    with _unchanging(views):
        surveyed = survey(views, query)
        return choose(surveyed, query, limit) if surveyed else []


@contextmanager
def _unchanging(views: Sequence[View]) -> Iterator[None]:
    with ExitStack() as stack:
        for index in sorted({view.index for view in views}, key=id):
            stack.enter_context(index.busy)
        if any(view.version != view.index.version for view in views):
            raise StaleView
        yield
