"""The turns worth scoring, and how each matches the question by itself."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from memekin.core.models import Vectors
from memekin.memory.index import Mask, number_of
from memekin.memory.search.cues import Cue
from memekin.memory.search.dates import Period
from memekin.memory.search.matching import Grid, Matches
from memekin.memory.search.question import Query, Question
from memekin.memory.search.scene import Positions, Scene, Scores

SCORED_WHOLE = 2_000
"""Up to this many audible turns are all scored. Of more, a first pass keeps about as many."""
BY_WORDS, BY_SIGNS, IN_CONTEXT = 250, 600, 100
DAY_SECONDS = timedelta(days=1).total_seconds()
YEAR_SECONDS = 365.25 * DAY_SECONDS
TOLD_WITHIN_DAYS = 10
"""People tell of things a few days after they happen."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Candidates:
    """Each array has an entry for each candidate, in the scene's order."""

    positions: Positions
    columns: NDArray[np.void]
    flags: NDArray[np.bool_]
    """A line for each `Cue`."""
    wanted: Mask
    """It may be returned. The others are still context."""
    by_subject: Mask
    matches: Matches
    grid: Grid
    coverage: Scores
    """The share of the question that its words cover, related words counting in part."""
    vectors: "Vectors | None"
    cosines: Scores

    def __len__(self) -> int:
        return len(self.positions)


def gather(scene: Scene, query: Query, question: Question) -> Candidates:
    matches = Matches(scene, question.words)
    positions = np.arange(len(scene))
    if len(scene) > SCORED_WHOLE:
        positions = _shortlist(scene, query, question, matches)
    columns, grid = scene.columns(positions), matches.grid(positions)
    flags = (columns["cues"] >> np.arange(len(Cue))[:, None] & 1).astype(np.bool_)
    if flags[Cue.BOT].any():
        answered = set(columns["answers"][flags[Cue.BOT]].tolist())
        asking = np.flatnonzero(flags[Cue.ONLY_ASKS])
        flags[Cue.TO_CAST, asking] |= np.array(
            [k in answered for k in columns["key"][asking].tolist()], np.bool_
        )
    wanted = np.ones(len(scene), np.bool_)
    wanted[scene.positions_of(query.skip)] = False
    coverage = matches.need @ grid.likeness
    vectors, cosines = None, np.zeros(len(positions))
    if query.vector is not None and not flags[Cue.UNEMBEDDED].all():
        vectors = scene.vectors(positions, len(query.vector))
        # A turn that still waits for its vector is credited with what its words suggest.
        cosines = np.where(flags[Cue.UNEMBEDDED], 0.6 * coverage, np.vecdot(vectors, query.vector))
    return Candidates(
        positions=positions,
        columns=columns,
        flags=flags,
        wanted=wanted[positions] & (query.style.recalls_replies | ~flags[Cue.BOT]),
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


def _shortlist(scene: Scene, query: Query, question: Question, matches: Matches) -> Positions:
    """The best by words and by signs, the question's speakers and days first, with neighbours."""
    favour = np.zeros(len(scene), np.float32)
    if question.subjects:
        favour += said_by(scene.column("speaker"), question.subjects)
    if question.period:
        days = days_after(scene.column("at"), question.period)
        favour += (days >= 0) & (days <= TOLD_WITHIN_DAYS)
    by_words = matches.totals()
    by_words *= 1 + favour
    by_words += favour / 100
    if not question.wants_reply:
        # Questions to the cast and its replies can outnumber what they repeat by hundreds.
        cues, put_to_cast = scene.column("cues"), 1 << Cue.ONLY_ASKS | 1 << Cue.TO_CAST
        echoes = (cues & 1 << Cue.BOT > 0) | (cues & put_to_cast == put_to_cast)
        by_words *= 1 - 0.75 * echoes.astype(np.float32)
        favour -= 4 * echoes
    best = _best(by_words, BY_WORDS)
    chosen, central = [best], [best[:IN_CONTEXT]]
    if query.vector is not None:
        best = _best(scene.agreements(query.vector) + favour * (len(query.vector) / 32), BY_SIGNS)
        best = np.sort(best)
        best = best[np.argsort(-np.vecdot(scene.vectors(best, len(query.vector)), query.vector))]
        chosen.append(best[:BY_WORDS])
        central.append(best[:IN_CONTEXT])
    around = np.concatenate(central)[:, None] + np.arange(-2, 3)
    return np.unique(np.concatenate([*chosen, around.ravel()]).clip(0, len(scene) - 1))


def _best(scores: Scores, count: int) -> Positions:
    """The highest first, and of equals the latest."""
    # Selection is slow among many equal scores, so a sorted sample sets the bar instead.
    step = max(len(scores) // 8192, 1)
    bar = np.sort(scores[::step])[-min(2 * count // step + 1, len(scores) // step)]
    above, level = np.flatnonzero(scores > bar)[::-1], np.flatnonzero(scores == bar)[::-1]
    return np.concatenate([above[np.argsort(-scores[above], kind="stable")], level[:count]])[:count]
