"""From scores to hits: which turns are relevant at all, which are repeats, and in what order."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from memekin.memory.index import Mask
from memekin.memory.search.candidates import DAY_SECONDS, said_by
from memekin.memory.search.cues import Cue
from memekin.memory.search.question import Query
from memekin.memory.search.relevance import DIRECT, Relevance, judge
from memekin.memory.search.scene import Scores
from memekin.memory.search.weighing import Survey
from memekin.memory.turns import StoredTurn

# In nats, like the scores.
MARGIN = 8.0
"""How far below the best a hit may be."""
ECHO_PENALTY = 2.0
ASKER_BONUS = 0.7
SELF_BONUS = 1.5
"""Others' words seldom answer a question about oneself."""
FRESH_BONUS = 0.3
"""For a memory made or used just now. It is small, so that it only orders near-ties."""
MATCH_TO_CHOOSE, MATCH_TO_ORDER = 2.0, 3.0
"""What a turn's own match adds. People's chat leans on neighbours less than the fitted data."""

MOST_ECHOES = 2
"""Of bare questions, and again of bots' replies."""
LEAST_CHOSEN = 10
"""A smaller limit gives the first of these, so that it does not change their order."""
TURNS_PER_WEAK_HIT = 20
CLEAR_SHARE = 0.7
"""Of the best match."""
RESTATED_SHARE, CHANGED_SHARE = 0.9, 0.55
"""Of the best hit's match, for a later turn to go before it: plainly, or if it tells of change."""
SAME_TOPIC = 0.3
"""The cosine of two turns of which the later may replace the earlier."""


@dataclass(slots=True, eq=False)
class _Hit:
    number: int
    """Among the candidates."""
    turn: StoredTurn
    score: float


def choose(survey: Survey, query: Query, limit: int) -> list[tuple[StoredTurn, float]]:
    relevance = judge(survey)
    if not relevance.direct.any():
        return []
    echoes = _echoes(survey)
    scores = _adjusted(survey, query, echoes) + MATCH_TO_CHOOSE * relevance.match
    # The fitted weights find the right few. Which of those is best, its own match tells better.
    ordering = scores + MATCH_TO_ORDER * relevance.match
    if (statements := relevance.direct & ~echoes).any():
        ceiling = ordering[statements].max() - 2 * FRESH_BONUS
        ordering = np.where(echoes, np.minimum(ordering, ceiling), ordering)
    best_first = _relevant(survey, relevance, scores, echoes)
    hits = _distinct(survey, best_first, ordering, echoes, max(limit, LEAST_CHOSEN))
    for hit in hits:
        hit.score += FRESH_BONUS * _freshness(survey, query, hit)
    hits.sort(key=lambda hit: -hit.score)
    question = survey.question
    if hits and not (question.wants_past or question.period or question.is_open):
        _put_news_first(survey, hits, relevance, echoes)
    return [(hit.turn, float(hit.score)) for hit in hits[:limit]]


def _relevant(survey: Survey, relevance: Relevance, scores: Scores, echoes: Mask) -> list[int]:
    """The candidates that may be hits, the best first, and of equals the newest."""
    floor = scores[relevance.supported].max() - MARGIN
    kept = np.flatnonzero(relevance.supported & (scores > floor))
    kept = kept[np.lexsort((-kept, -survey.found.columns["at"][kept], -scores[kept].round(6)))]
    # Among few turns, some always score well without being relevant.
    stands_out = np.arange(len(kept)) < len(survey.scene) // TURNS_PER_WEAK_HIT
    telling = relevance.direct & ~echoes
    best = relevance.match[telling].max() if telling.any() else 0
    clear = relevance.direct & (relevance.match >= min(CLEAR_SHARE * best, DIRECT))
    relevant: list[int] = kept[stands_out | clear[kept]].tolist()
    return relevant


def _freshness(survey: Survey, query: Query, hit: _Hit) -> float:
    """From 1 for a memory made or used just now, halving with each half-life."""
    if not query.style.half_life_days:
        return 1
    used = max(hit.turn.at.timestamp(), survey.scene.last_used(hit.turn.key))
    days = max(query.now.timestamp() - used, 0) / DAY_SECONDS
    return float(0.5 ** (days / query.style.half_life_days))


def _echoes(survey: Survey) -> Mask:
    """Turns that only repeat a topic: bare questions, and replies unless they are asked for."""
    asks: Mask = survey.found.flags[Cue.ONLY_ASKS]
    replies: Mask = survey.found.flags[Cue.BOT]
    return asks & ~replies if survey.question.wants_reply else asks | replies


def _adjusted(survey: Survey, query: Query, echoes: Mask) -> Scores:
    """The fitted scores, and what the data that they were fitted on cannot teach."""
    found, question = survey.found, survey.question
    scores = survey.scores() - ECHO_PENALTY * echoes
    if question.asks and question.subjects and not question.names:
        scores += SELF_BONUS * found.by_subject
    if question.wants_reply:
        scores += ECHO_PENALTY * found.flags[Cue.BOT]
    if query.style.favours_asker and not question.subjects:
        scores += ASKER_BONUS * said_by(found.columns["speaker"], query.askers)
    return scores


def _distinct(
    survey: Survey, best_first: list[int], scores: Scores, echoes: Mask, count: int
) -> list[_Hit]:
    """One hit for each thing that a speaker said, as last said, and only a few echoes."""
    found, hits = survey.found, dict[int, _Hit]()
    gists, times, bots = found.columns["gist"], found.columns["at"], found.flags[Cue.BOT]
    # When the question is of a time, it matters which of the repeats answers it.
    in_time = np.argsort(times, kind="stable") if not survey.question.period else np.arange(0)
    in_time = in_time[found.wanted[in_time]]
    latest = dict(zip(gists[in_time].tolist(), in_time.tolist(), strict=True))
    echoed: Counter[bool] = Counter()
    for number in best_first:
        if gists[number] in hits or (echoes[number] and echoed[bots[number]] >= MOST_ECHOES):
            continue
        echoed[bots[number]] += int(echoes[number])
        shown = latest.get(int(gists[number]), number)
        turn = survey.scene.turn(int(found.positions[shown]))
        hits[gists[number]] = _Hit(shown, turn, float(scores[number]))
        if len(hits) == count:
            break
    return list(hits.values())


def _put_news_first(survey: Survey, hits: list[_Hit], relevance: Relevance, echoes: Mask) -> None:
    """If the best hit's speaker came back to its topic later, the later turn goes first."""
    found, best = survey.found, hits[0]

    def moment(hit: _Hit) -> tuple[datetime, int]:
        return hit.turn.at, hit.turn.order

    def replaces(hit: _Hit) -> bool:
        new, old = hit.number, best.number
        if hit.turn.speaker_id != best.turn.speaker_id or moment(hit) <= moment(best):
            return False
        if found.vectors is not None and found.vectors[new] @ found.vectors[old] < SAME_TOPIC:
            return False
        share = CHANGED_SHARE if found.flags[Cue.CHANGE, new] else RESTATED_SHARE
        return not echoes[new] and relevance.match[new] >= share * relevance.match[old]

    if survey.question.subjects and not found.by_subject[best.number]:
        return
    if later := list(filter(replaces, hits[1:])):
        newest = max(later, key=moment)
        hits.remove(newest)
        hits.insert(0, _Hit(newest.number, newest.turn, best.score))
