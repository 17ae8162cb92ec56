"""Search over passages, by words and by meaning."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from memekin.config.sources import Source
from memekin.core.models import Vectors, estimate_tokens
from memekin.memory.knowledge.documents import KnowledgeDocument, Passage, origin_of
from memekin.memory.search.question import is_a_question
from memekin.memory.words import terms

WORD_WEIGHT = 0.4
NEAREST_UNRELATED = 0.14
"""How near unrelated sentences come, on the scale of `Vectorizer.query`."""
LEAST_RELEVANCE = 0.18
LEAST_CLOSENESS = 0.18
"""Enough for a question, which in another language shares no word with its answer."""
LEAST_COVERAGE = 0.25
"""The share of a message's words that makes a passage relevant when no vector can."""
HALF_LIFE_DAYS = 180
TRUST_WEIGHT, FRESHNESS_WEIGHT = 0.5, 0.25
MOST_TERMS, MOST_VIEWS = 200, 16
ANYONE = ""
"""Stands for every character that has no sources of its own."""
_EPOCH = datetime.fromtimestamp(0, UTC)
_LETTER_WEIGHT = 0.3
_POSTING = np.dtype([("term", np.int64), ("row", np.int32)])


@dataclass(frozen=True, slots=True)
class IndexedDocument:
    """A document with its words, and the vectors that it has so far."""

    document: KnowledgeDocument
    postings: NDArray[np.void]
    vectors: dict[str, bytes] = field(default_factory=dict)
    """By text, as float16."""

    @classmethod
    def of(cls, document: KnowledgeDocument) -> Self:
        """Blocks."""
        texts = (piece.text for piece in document.pieces)
        pairs = [(hash(term), row) for row, text in enumerate(texts) for term in set(terms(text))]
        return cls(document, np.array(pairs, _POSTING))

    def copy(self) -> Self:
        return replace(self, vectors={**self.vectors})

    def unembedded(self) -> Iterator[str]:
        return (piece.text for piece in self.document.pieces if piece.text not in self.vectors)


@dataclass(frozen=True, slots=True)
class _View:
    """The rows as one character knows them."""

    trust: NDArray[np.float64]
    """Negative for a row that it does not know."""
    dates: NDArray[np.float64]
    """In Unix time; NaN for none."""


class PassageIndex:
    """It never changes. Making one blocks."""

    def __init__(
        self,
        held: Mapping[str, IndexedDocument],
        contents: Mapping[Source, Sequence[str]],
        known: Mapping[str, Sequence[Source]],
    ) -> None:
        self._rows = [(each, piece) for each in held.values() for piece in each.document.pieces]
        self._spans: dict[str, slice] = {}
        terms_, rows, start = [np.empty(0, np.int64)], [np.empty(0, np.int32)], 0
        for origin, each in held.items():
            self._spans[origin] = slice(start, start + len(each.document.pieces))
            terms_.append(each.postings["term"])
            rows.append(each.postings["row"] + start)
            start += len(each.document.pieces)
        order = np.concatenate(terms_).argsort()
        self._terms, self._term_rows = np.concatenate(terms_)[order], np.concatenate(rows)[order]
        self._vectors, self._embedded = _matrix([e.vectors.get(p.text) for e, p in self._rows])
        dates = np.array([_seconds(piece.at or each.document.at) for each, piece in self._rows])
        self._tokens = np.array([estimate_tokens(piece.text) + 1 for _, piece in self._rows])
        self._from_feeds = np.zeros(len(self._rows), np.bool_)
        for origin, span in self._spans.items():
            self._from_feeds[span] = origin.startswith(origin_of("feed", ""))
        # A view has an entry for every passage, so a large cast's are made as they are needed.
        self._views = lru_cache(MOST_VIEWS)(lambda id_: self._view(known[id_], contents, dates))
        self._known = known

    def search(
        self, character: str, text: str, vector: "Vectors | None", now: datetime, limit: int
    ) -> list[Passage]:
        view = self._view_of(character)
        allowed = view.trust >= 0
        relevance = self._relevance(text, vector, allowed)
        rows = np.flatnonzero(allowed & (relevance > 0))
        days = np.nan_to_num((now.timestamp() - view.dates[rows]) / 86_400).clip(0)
        staleness = 1 - 0.5 ** (days / HALF_LIFE_DAYS)
        doubt = 1 - view.trust[rows]
        scores = relevance[rows] * (1 - TRUST_WEIGHT * doubt) * (1 - FRESHNESS_WEIGHT * staleness)
        found: dict[str, Passage] = {}
        for place in np.argsort(-scores, kind="stable"):
            if len(found) >= limit:
                break
            passage = self._passage(view, rows[place], scores[place])
            found.setdefault(passage.text, passage)
        return [*found.values()]

    def newest(self, character: str, skip: Container[str], *, news: bool) -> Passage | None:
        """The latest passage whose key is not in `skip`. With `news`, only from a feed."""
        view = self._view_of(character)
        allowed = view.trust >= 0
        if news:
            allowed &= self._from_feeds
        rows = np.flatnonzero(allowed)
        for row in rows[np.argsort(-np.nan_to_num(view.dates[rows]), kind="stable")]:
            if (passage := self._passage(view, row, view.trust[row])).key not in skip:
                return passage
        return None

    def whole(self, character: str, most_tokens: int) -> list[Passage]:
        """All that a character knows but its feeds, in order. Nothing if that is more."""
        view = self._view_of(character)
        rows = np.flatnonzero((view.trust >= 0) & ~self._from_feeds)
        if self._tokens[rows].sum() > most_tokens:
            return []
        passages = (self._passage(view, row, view.trust[row]) for row in rows.tolist())
        return [*{passage.text: passage for passage in passages}.values()]

    def texts(self, character: str) -> list[str]:
        rows = np.flatnonzero(self._view_of(character).trust >= 0)
        return [self._rows[row][1].text for row in rows.tolist()]

    def _view_of(self, character: str) -> _View:
        return self._views(character if character in self._known else ANYONE)

    def _passage(self, view: _View, row: int, score: float) -> Passage:
        (held, piece), date = self._rows[row], view.dates[row]
        at = None if np.isnan(date) else _EPOCH + timedelta(seconds=date)
        return Passage(piece.text, held.document.title, at, float(score))

    def _relevance(
        self, text: str, vector: "Vectors | None", allowed: NDArray[np.bool_]
    ) -> NDArray[np.float64]:
        """From 0 to 1 for each row, and exactly 0 for one that has nothing to do with the text."""
        coverage = self._coverage(text, allowed)
        by_words = np.where(coverage >= LEAST_COVERAGE, coverage, 0)
        if vector is None or vector.shape != self._vectors.shape[1:]:
            return by_words
        closeness = ((self._vectors @ vector - NEAREST_UNRELATED) / (1 - NEAREST_UNRELATED)).clip(
            0, 1
        )
        both = WORD_WEIGHT * coverage + (1 - WORD_WEIGHT) * closeness
        is_relevant = both >= LEAST_RELEVANCE
        if is_a_question(text):
            is_relevant |= closeness >= LEAST_CLOSENESS
        return np.where(self._embedded, both * is_relevant, by_words)

    def _coverage(self, text: str, allowed: NDArray[np.bool_]) -> NDArray[np.float64]:
        """The share of the text's words that each row has, the rarer words counting for more."""
        coverage, total, size = np.zeros(len(allowed)), 0.0, int(allowed.sum())
        for term in [*dict.fromkeys(terms(text))][:MOST_TERMS]:
            start = self._terms.searchsorted(hash(term))
            rows = self._term_rows[start : self._terms.searchsorted(hash(term), "right")]
            # A word that no passage has counts as a fairly rare one: it is often small talk.
            holders = int(allowed[rows].sum()) or max(1, size / 20)
            weight = np.log1p((size + 1) / holders) * _weight(term)
            coverage[rows] += weight
            total += weight
        return coverage / total if total else coverage

    def _view(
        self,
        sources: Sequence[Source],
        contents: Mapping[Source, Sequence[str]],
        dates: NDArray[np.float64],
    ) -> _View:
        """Where sources overlap, the last wins, and a file named itself wins over its folder."""
        view = _View(np.full(len(dates), -1.0), dates.copy())
        for source in sorted(sources, key=lambda source: -len(contents.get(source, ()))):
            for span in filter(None, map(self._spans.get, contents.get(source, ()))):
                view.trust[span] = source.trust
                if source.date and source.kind != "feed":
                    view.dates[span] = source.date.timestamp()
        return view


def _matrix(vectors: Sequence[bytes | None]) -> tuple[Vectors, NDArray[np.bool_]]:
    """One row each, and which of them are real."""
    sizes = Counter(len(vector) for vector in vectors if vector)
    size = max(sizes, key=sizes.__getitem__, default=0)
    real = np.array([bool(vector) and len(vector or b"") == size for vector in vectors], np.bool_)
    data = b"".join(v if v and len(v) == size else bytes(size) for v in vectors)
    rows = np.frombuffer(data, np.float16).reshape(len(vectors), size // 2)
    return rows.astype(np.float32), real


def _weight(term: str) -> float:
    """One letter of a script without spaces says little, and Japanese grammar says nothing."""
    if all("ぁ" <= letter <= "ゟ" for letter in term):
        return _LETTER_WEIGHT**2
    return _LETTER_WEIGHT if len(term) == 1 and term.isalpha() else 1.0


def _seconds(moment: datetime | None) -> float:
    return moment.timestamp() if moment else np.nan
