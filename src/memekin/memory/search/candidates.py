"""The turns worth scoring, and how each matches the question by itself."""

from array import array
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import accumulate, pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from memekin.core.models import Vectors
from memekin.memory.index import IndexView, Mask, number_of
from memekin.memory.search.lexicon import ANSWERED_BY, LIGHT
from memekin.memory.search.question import ParsedQuery, RecallQuery
from memekin.memory.search.thesaurus import MISSPELT, related, respellings
from memekin.memory.turns import StoredTurn
from memekin.memory.words import TurnFlag, is_unspaced, stem
from memekin.schedule.past import Period

Positions: TypeAlias = NDArray[np.intp]
Scores: TypeAlias = NDArray[np.floating[Any]]
MOST_RESPELT = 4
ANSWERS = 0.7
UNRELATED = 0.3
"""The likeness at which a related word is worth nothing."""
SCORED_WHOLE = 2_000
"""Up to this many audible turns are all scored. Of more, a first pass keeps about as many."""
BY_WORDS, BY_SIGNS, IN_CONTEXT = 250, 600, 100
DAY_SECONDS = timedelta(days=1).total_seconds()
YEAR_SECONDS = 365.25 * DAY_SECONDS
TOLD_WITHIN_DAYS = 10
"""People tell of things a few days after they happen."""


@dataclass(frozen=True, slots=True)
class TermOccurrences:
    """Each time that one of some terms is in an audible turn."""

    terms: Positions
    positions: Positions
    counts: NDArray[np.int32]


class AudibleTurns:
    """The audible turns of several indexes as one numbered run. Search sees nothing else.

    A turn's position depends on audible turns alone, and neighbours' positions are adjacent.
    """

    def __init__(self, views: Sequence[IndexView]) -> None:
        self.views = views
        self._rows = [view.index.in_sequence(view.mask) for view in views]
        self._starts = [0, *accumulate(map(len, self._rows))]
        self._positions = [np.full(len(view.index), -1, np.intp) for view in views]
        for number, (start, end) in enumerate(pairwise(self._starts)):
            self._positions[number][self._rows[number]] = np.arange(start, end)

    def __len__(self) -> int:
        return self._starts[-1]

    def turn(self, position: int) -> StoredTurn:
        for view, rows, start in zip(self.views, self._rows, self._starts, strict=False):
            if position < start + len(rows):
                if turn := view.index.turn(int(rows[position - start])):
                    return turn
                break
        raise IndexError(position)

    def positions_of(self, keys: Collection[str]) -> list[int]:
        found = (
            int(positions[view.index.rows[key]])
            for view, positions in zip(self.views, self._positions, strict=True)
            for key in keys
            if key in view.index.rows
        )
        return [position for position in found if position >= 0]

    def column(self, name: str) -> NDArray[Any]:
        pairs = zip(self.views, self._rows, strict=True)
        return np.concatenate([view.index.columns[name][rows] for view, rows in pairs])

    def columns(self, chosen: Positions) -> NDArray[np.void]:
        return np.concatenate([v.index.columns.take(rows) for v, rows in self._split(chosen)])

    def vectors(self, chosen: Positions, width: int) -> Vectors:
        parts = [view.index.vectors.take(rows, width) for view, rows in self._split(chosen)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def agreements(self, vector: Vectors) -> NDArray[np.int16]:
        """A quick stand-in for each turn's cosine with a vector."""
        pairs = zip(self.views, self._rows, strict=True)
        return np.concatenate(
            [v.index.vectors.agreements(vector, len(v.index)).take(rows) for v, rows in pairs]
        )

    def has(self, term: str) -> bool:
        return any(
            positions[found[-2]] >= 0 or (positions.take(np.array(found)[::2]) >= 0).any()
            for view, positions in zip(self.views, self._positions, strict=True)
            if (found := view.index.postings.get(term))
        )

    def occurrences(self, terms: Sequence[str]) -> TermOccurrences:
        parts = []
        for view, positions in zip(self.views, self._positions, strict=True):
            postings, joined = view.index.postings, array("i")
            numbers = [number for number, term in enumerate(terms) if term in postings]
            for number in numbers:
                joined += postings[terms[number]]
            rows, counts = np.array(joined, np.int32).reshape(-1, 2).T
            sizes = [len(postings[terms[number]]) // 2 for number in numbers]
            found = np.repeat(np.array(numbers, np.intp), sizes), positions.take(rows), counts
            audible = found[1] >= 0
            parts.append(found if audible.all() else [column[audible] for column in found])
        return TermOccurrences(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    def last_used(self, key: str) -> float:
        """When an audible reply last drew on a turn, as a timestamp."""
        latest = -np.inf
        for view, positions in zip(self.views, self._positions, strict=True):
            if len(rows := view.index.uses(key)):
                times = view.index.columns["at"][rows[positions[rows] >= 0]]
                latest = times.max(initial=latest)
        return latest

    def _split(self, chosen: Positions) -> list[tuple[IndexView, Positions]]:
        """Ascending positions as each view's rows."""
        cuts = np.searchsorted(chosen, self._starts)
        return [
            (view, self._rows[n][chosen[cuts[n] : cuts[n + 1]] - self._starts[n]])
            for n, view in enumerate(self.views)
        ]


@dataclass(frozen=True, slots=True)
class MatchGrid:
    """A line for each of the question's words, and a column for each turn."""

    counts: Scores
    """How often the turn has the word."""
    likeness: Scores
    """How like it the turn's closest word is, from 0 to 1."""


class WordMatches:
    def __init__(self, heard: AudibleTurns, words: Sequence[str]) -> None:
        self._size = len(heard)
        self._words = len(words)
        variants = _variants(heard, words)
        self._found = found = heard.occurrences([term for term, _, _ in variants])
        self._word = np.array([word for _, word, _ in variants], np.intp)
        self._likeness = np.array([likeness for _, _, likeness in variants], np.float64)
        spread = np.bincount(found.terms, minlength=len(variants))
        same = self._likeness >= MISSPELT
        turns_with = np.bincount(self._word, spread * same, len(words))
        self.rarity = self._rarity(turns_with)
        # A common word says little, however like a rare one it is.
        self._worth = self._likeness * np.minimum(self._rarity(spread) / self.rarity[self._word], 1)
        # Most pairs of letters in an unspaced question straddle two words, and occur nowhere.
        straddles = np.array([is_unspaced(word) and len(word) > 1 for word in words], np.bool_)
        needed = np.sqrt(self.rarity) * np.where(straddles & (turns_with == 0), 0.2, 1)
        needed *= [0.4 if stem(word) in LIGHT else 1 for word in words]
        self.need = needed / max(needed.sum(), 1e-9)
        """Each word's share in what the question is about."""

    def totals(self) -> Scores:
        """A rough score for every turn of the audible turns."""
        worth = self._worth**2 * self.rarity[self._word]
        totals = np.bincount(self._found.positions, worth.take(self._found.terms), self._size)
        return totals.astype(np.float32)

    def grid(self, chosen: Positions) -> MatchGrid:
        column = np.full(self._size, -1, np.intp)
        column[chosen] = np.arange(len(chosen))
        columns = column.take(self._found.positions)
        kept = np.flatnonzero(columns >= 0)
        variants = self._found.terms[kept]
        cells = self._word[variants] * len(chosen) + columns[kept]
        counts, likeness = np.zeros((2, self._words * len(chosen)))
        same = self._likeness[variants] >= MISSPELT
        np.add.at(counts, cells, 1.0 * self._found.counts[kept] * same)
        np.maximum.at(likeness, cells, self._worth[variants])
        shape = self._words, len(chosen)
        return MatchGrid(counts.reshape(shape), likeness.reshape(shape))

    def _rarity(self, turns_with: Scores | Positions) -> Scores:
        return np.log((self._size + 1) / (np.minimum(turns_with, self._size) + 0.5))


def _variants(heard: AudibleTurns, words: Sequence[str]) -> list[tuple[str, int, float]]:
    """Terms to look for, each with the number of the word that it stands for, and its likeness."""
    variants = []
    respelt = 0
    for number, word in enumerate(words):
        term = stem(word)
        likeness = {
            other: min((cosine - UNRELATED) / (1 - UNRELATED), 0.99 * MISSPELT)
            for other, cosine in related(term)
        }
        likeness |= dict.fromkeys(ANSWERED_BY.get(term, ()), ANSWERS)
        if respelt < MOST_RESPELT and not heard.has(term):
            respelt += 1
            likeness |= dict.fromkeys(respellings(word), MISSPELT)
        likeness[term] = 1
        for view in heard.views:
            held = likeness.keys() & view.index.postings.keys()
            variants += [(other, number, likeness[other]) for other in held]
    return sorted(set(variants))


@dataclass(frozen=True, slots=True, kw_only=True)
class Candidates:
    """Each array has an entry for each candidate, in the audible turns's order."""

    positions: Positions
    columns: NDArray[np.void]
    flags: NDArray[np.bool_]
    """A line for each `TurnFlag`."""
    wanted: Mask
    """It may be returned. The others are still context."""
    by_subject: Mask
    matches: WordMatches
    grid: MatchGrid
    coverage: Scores
    """The share of the question that its words cover, related words counting in part."""
    vectors: "Vectors | None"
    cosines: Scores

    def __len__(self) -> int:
        return len(self.positions)


def gather(heard: AudibleTurns, query: RecallQuery, question: ParsedQuery) -> Candidates:
    matches = WordMatches(heard, question.words)
    positions = np.arange(len(heard))
    if len(heard) > SCORED_WHOLE:
        positions = _shortlist(heard, query, question, matches)
    columns, grid = heard.columns(positions), matches.grid(positions)
    flags = (columns["cues"] >> np.arange(len(TurnFlag))[:, None] & 1).astype(np.bool_)
    if flags[TurnFlag.BOT].any():
        answered = set(columns["answers"][flags[TurnFlag.BOT]].tolist())
        asking = np.flatnonzero(flags[TurnFlag.ONLY_ASKS])
        flags[TurnFlag.TO_CAST, asking] |= np.array(
            [k in answered for k in columns["key"][asking].tolist()], np.bool_
        )
    wanted = np.ones(len(heard), np.bool_)
    wanted[heard.positions_of(query.skip)] = False
    coverage = matches.need @ grid.likeness
    vectors, cosines = None, np.zeros(len(positions))
    if query.vector is not None and not flags[TurnFlag.UNEMBEDDED].all():
        vectors = heard.vectors(positions, len(query.vector))
        # A turn that still waits for its vector is credited with what its words suggest.
        cosines = np.where(
            flags[TurnFlag.UNEMBEDDED], 0.6 * coverage, np.vecdot(vectors, query.vector)
        )
    return Candidates(
        positions=positions,
        columns=columns,
        flags=flags,
        wanted=wanted[positions] & (query.style.recalls_replies | ~flags[TurnFlag.BOT]),
        by_subject=said_by(columns["speaker"], question.subjects),
        matches=matches,
        grid=grid,
        coverage=coverage,
        vectors=vectors,
        cosines=cosines,
    )


def said_by(speakers: NDArray[np.int64], ids: Collection[str]) -> Mask:
    said = np.zeros(len(speakers), np.bool_)
    for id_ in ids:
        said |= speakers == number_of(id_)
    return said


def days_after(times: Scores, period: Period) -> Scores:
    """Zero inside the period, and negative before it."""
    since_start = times - period.start.timestamp()
    if period.yearly:
        since_start = (since_start + YEAR_SECONDS / 2) % YEAR_SECONDS - YEAR_SECONDS / 2
    length = (period.end - period.start).total_seconds()
    days: Scores = (since_start - np.clip(since_start, 0, length)) / DAY_SECONDS
    return days


def _shortlist(
    heard: AudibleTurns, query: RecallQuery, question: ParsedQuery, matches: WordMatches
) -> Positions:
    """The best by words and by signs, the question's speakers and days first, with neighbours."""
    favour = np.zeros(len(heard), np.float32)
    if question.subjects:
        favour += said_by(heard.column("speaker"), question.subjects)
    if question.period:
        days = days_after(heard.column("at"), question.period)
        favour += (days >= 0) & (days <= TOLD_WITHIN_DAYS)
    by_words = matches.totals()
    by_words *= 1 + favour
    by_words += favour / 100
    if not question.wants_reply:
        # Questions to the cast and its replies can outnumber what they repeat by hundreds.
        cues, put_to_cast = heard.column("cues"), 1 << TurnFlag.ONLY_ASKS | 1 << TurnFlag.TO_CAST
        echoes = (cues & 1 << TurnFlag.BOT > 0) | (cues & put_to_cast == put_to_cast)
        by_words *= 1 - 0.75 * echoes.astype(np.float32)
        favour -= 4 * echoes
    best = _best(by_words, BY_WORDS)
    chosen, central = [best], [best[:IN_CONTEXT]]
    if query.vector is not None:
        best = _best(heard.agreements(query.vector) + favour * (len(query.vector) / 32), BY_SIGNS)
        best = np.sort(best)
        best = best[np.argsort(-np.vecdot(heard.vectors(best, len(query.vector)), query.vector))]
        chosen.append(best[:BY_WORDS])
        central.append(best[:IN_CONTEXT])
    around = np.concatenate(central)[:, None] + np.arange(-2, 3)
    return np.unique(np.concatenate([*chosen, around.ravel()]).clip(0, len(heard) - 1))


def _best(scores: Scores, count: int) -> Positions:
    """The highest first, and of equals the latest."""
    # Selection is slow among many equal scores, so a sorted sample sets the bar instead.
    step = max(len(scores) // 8192, 1)
    bar = np.sort(scores[::step])[-min(2 * count // step + 1, len(scores) // step)]
    above, level = np.flatnonzero(scores > bar)[::-1], np.flatnonzero(scores == bar)[::-1]
    return np.concatenate([above[np.argsort(-scores[above], kind="stable")], level[:count]])[:count]
