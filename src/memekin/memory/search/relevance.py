"""Whether a turn has anything to do with a question. A score only says which has the most."""

from dataclasses import dataclass

import numpy as np

from memekin.memory.index import Mask
from memekin.memory.search.candidates import days_after
from memekin.memory.search.cues import Cue
from memekin.memory.search.scene import Scores
from memekin.memory.search.weighing import Survey

COVERAGE_WORTH = 0.4
"""Beside a cosine."""
WITHOUT_VECTORS = 1.25
"""What coverage is worth when there is no cosine."""
DIRECT = 0.47
"""The evidence at which a turn is relevant by itself."""
SELF_CREDIT, NAMED_CREDIT, PERIOD_CREDIT = 0.18, 0.23, 0.15
STRANGER_CREDIT = 0.12
SUPPORTED = 0.25
"""The evidence that is enough once some turn is directly relevant."""
NEIGHBOUR_CREDIT = 0.1
ANSWER_SHARE = 0.7
USUAL_COSINE = 0.2
"""Where most turns are closer, as in a language that the embedder hardly knows, it is noise."""
ENOUGH_FOR_A_NORM = 12


@dataclass(frozen=True, slots=True)
class Relevance:
    match: Scores
    """How well each turn matches, on a scale that does not depend on how the others do."""
    direct: Mask
    """It is relevant by itself."""
    supported: Mask
    """It is direct, or plausible now that some turn is."""


def judge(survey: Survey) -> Relevance:
    found, shape = survey.found, survey.shape
    worth_telling = found.wanted & ~found.flags[Cue.SMALL_TALK]
    if survey.question.is_open:
        direct = _in_scope(survey) & worth_telling
        return Relevance(DIRECT * direct, direct, direct)
    match = _match(survey)
    evidence = match + _credit(survey)
    asked_again = found.flags[Cue.ONLY_ASKS]
    answers = (shape.asked.lend(match) >= DIRECT) & ~asked_again
    answers &= found.wanted & (worth_telling | found.by_subject)
    direct = ((evidence >= DIRECT) & worth_telling) | answers
    if not (direct & ~asked_again).any():
        return Relevance(match, direct, direct)
    links = shape.own_before, shape.own_after, shape.other_before, shape.other_after
    beside = np.maximum.reduce([link.lend(direct) for link in links])
    supported = (evidence + NEIGHBOUR_CREDIT * beside >= SUPPORTED) & worth_telling
    # An answer may share no word with its question, which speaks for it.
    match = np.maximum(match, ANSWER_SHARE * shape.asked.lend(match * asked_again) * answers)
    return Relevance(match, direct, direct | supported)


def _match(survey: Survey) -> Scores:
    found = survey.found
    if found.vectors is None:
        return WITHOUT_VECTORS * found.coverage
    match = found.cosines + COVERAGE_WORTH * found.coverage
    if ENOUGH_FOR_A_NORM <= len(found) == len(survey.scene):
        quartile = np.partition(found.cosines, len(found) // 4)[len(found) // 4]
        match -= max(quartile - USUAL_COSINE, 0)
    return match


def _credit(survey: Survey) -> Scores:
    """A question about a person or a day needs a lesser match from that person or that day."""
    question = survey.question
    credit = (survey.found.by_subject | survey.about) * (
        NAMED_CREDIT if question.names else SELF_CREDIT
    )
    if question.wants_reply:
        credit += SELF_CREDIT * survey.found.flags[Cue.BOT]
    if question.names_stranger:
        credit += STRANGER_CREDIT
    if question.period:
        credit += PERIOD_CREDIT * _in_period(survey)
    return credit * question.asks


def _in_scope(survey: Survey) -> Mask:
    scope = np.ones(len(survey.found), np.bool_)
    if survey.question.subjects:
        scope &= survey.found.by_subject | survey.about
    return scope & _in_period(survey) if survey.question.period else scope


def _in_period(survey: Survey) -> Mask:
    """Or told just after it. The day's slack also allows for the asker's time zone."""
    period, found = survey.question.period, survey.found
    assert period
    days = days_after(found.columns["at"], period)
    return (days >= -0.25) & (days <= np.where(found.flags[Cue.TIME], 7, 0.25))
