"""The measures of a turn that the ranker weighs."""

import re

import numpy as np

from memekin.memory.index import Mask
from memekin.memory.search.candidates import TOLD_WITHIN_DAYS, Candidates, days_after
from memekin.memory.search.cues import Cue
from memekin.memory.search.question import Question
from memekin.memory.search.scene import Scene, Scores
from memekin.memory.search.shape import Shape
from memekin.memory.words import folded, is_unspaced, stem

BM25_K1, BM25_B = 1.2, 0.5
COSINE_SPAN = 0.3
"""A cosine this far below the best is worth nothing to a neighbour."""
MENTIONS_READ = 64

Features = dict[str, Scores | Mask]


def features(
    scene: Scene, question: Question, found: Candidates, shape: Shape, about: Mask
) -> Features:
    """`about` marks the turns in which others speak of the question's subjects."""
    matchers = {"words": _scaled(_bm25(found), found)}
    measures: Features = {
        "words": matchers["words"] ** 1.5,
        "covered": _scaled(found.coverage, found),
    }
    if found.vectors is not None:
        cosines = _without_names(scene, question, found)
        best = cosines.max(where=found.wanted, initial=-1)
        matchers["meaning"] = np.clip((cosines - best) / COSINE_SPAN + 1, 0, 1)
        measures["cosine"] = (cosines - best) / COSINE_SPAN
    for name, scores in matchers.items():
        measures |= {
            f"{name}, passage": shape.around(scores**2),
            f"{name}, own turn before": shape.own_before.lend(scores),
            f"{name}, own turn after": shape.own_after.lend(scores),
            f"{name}, other's turn before": shape.other_before.lend(scores),
            f"{name}, other's turn after": shape.other_after.lend(scores),
            f"{name}, question before": shape.asked.lend(scores),
            f"{name}, sitting": shape.best_in_sitting(scores),
        }
    return (
        measures
        | _context(found, shape)
        | _dates(question, found)
        | _priors(question, found, shape)
        | {"subject": found.by_subject | about}
    )


def spoken_of(scene: Scene, question: Question, found: Candidates) -> Mask:
    """The turns that speak of a named person ("Ana is a nurse"), and not to them ("Hi Ana!")."""
    about = np.zeros(len(found), np.bool_)
    if question.names:
        names = "|".join(map(re.escape, question.names))
        pattern = re.compile(
            rf"(?<![a-z])(?:{names})(?:['’]s| (?!i\b|you\b|u\b|for\b)[a-z]|[的はが])"
        )
        naming = np.flatnonzero(_naming(scene, question, found) & ~found.by_subject)
        match = found.coverage + found.cosines
        for n in naming[np.argsort(-match[naming], kind="stable")[:MENTIONS_READ]]:
            about[n] = bool(pattern.search(folded(scene.turn(found.positions[n]).text)))
    return about


def _naming(scene: Scene, question: Question, found: Candidates) -> Mask:
    naming = np.zeros(len(scene), np.bool_)
    naming[
        scene.occurrences(
            [stem(name[:2] if is_unspaced(name) else name) for name in question.names]
        ).positions
    ] = True
    return naming[found.positions]


def _without_names(scene: Scene, question: Question, found: Candidates) -> Scores:
    """The cosines, less what a turn gains merely by holding a name that the question holds."""
    if not question.names:
        return found.cosines
    naming = _naming(scene, question, found)
    if naming.all() or not naming.any():
        return found.cosines
    gain = found.cosines[naming].mean() - found.cosines[~naming].mean()
    return found.cosines - naming * float(max(gain, 0) * naming.sum() / (naming.sum() + 3))


def _bm25(found: Candidates) -> Scores:
    lengths, counts = found.columns["length"], found.grid.counts
    damping = BM25_K1 * (1 - BM25_B + BM25_B * lengths / max(lengths.mean(), 1))
    scores: Scores = found.matches.rarity @ (counts / (counts + damping))
    return scores


def _scaled(scores: Scores, found: Candidates) -> Scores:
    return np.minimum(scores / max(scores.max(where=found.wanted, initial=0), 0.1), 1)


def _context(found: Candidates, shape: Shape) -> Features:
    """How much of the question is covered by several turns together."""
    likeness, need = found.grid.likeness, found.matches.need
    before = np.maximum(shape.own_before.lend(likeness), shape.other_before.lend(likeness))
    after = np.maximum(shape.own_after.lend(likeness), shape.other_after.lend(likeness))
    so_far = np.maximum(likeness, before)
    return {
        "covered by question before": shape.asked.lend(_scaled(found.coverage, found)),
        "covered with turns before": _scaled(need @ so_far, found),
        "covered with neighbours": _scaled(need @ np.maximum(so_far, after), found),
        "covered by sitting": _scaled(need @ shape.best_in_sitting(likeness), found),
    }


def _dates(question: Question, found: Candidates) -> Features:
    if question.period is None:
        return {}
    days = days_after(found.columns["at"], question.period)
    soon_after = np.exp(-np.abs(days) / TOLD_WITHIN_DAYS) * (days > 0)
    return {
        "in period": days == 0,
        "soon after period": soon_after,
        "soon after period, with a time": soon_after * found.flags[Cue.TIME],
        "near period": np.exp(-np.abs(days) / 2),
    }


def _priors(question: Question, found: Candidates, shape: Shape) -> Features:
    flags = found.flags
    return {
        "length": np.log1p(np.minimum(found.columns["length"], 40)) / 2,
        "asks": flags[Cue.ASKS],
        "first person": flags[Cue.FIRST_PERSON],
        "time": flags[Cue.TIME],
        "time, when asked for": flags[Cue.TIME] & question.wants_time,
        "name": flags[Cue.NAME],
        "name, when asked for": flags[Cue.NAME] & question.wants_name,
        "number, when asked for": flags[Cue.NUMBER] & question.wants_number,
        "opens its speaker's sitting": shape.own_before.weight == 0,
    }
