"""A query's candidates with their features, and the fitted weights that make a score of them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from memekin.memory.index import Mask, View
from memekin.memory.search.candidates import Candidates, gather
from memekin.memory.search.features import Features, features, spoken_of
from memekin.memory.search.question import Query, Question, read
from memekin.memory.search.scene import Scene, Scores
from memekin.memory.search.shape import Shape

FILE = "weights.json"
WITH_VECTORS, WORDS_ALONE = "with vectors", "words alone"


@dataclass(frozen=True, slots=True)
class Survey:
    """All that is known of the candidates before any weight is applied."""

    scene: Scene
    question: Question
    found: Candidates
    shape: Shape
    about: Mask

    def features(self) -> Features:
        return features(self.scene, self.question, self.found, self.shape, self.about)

    def scores(self) -> Scores:
        """In nats: a turn that scores one more is e times as likely to be the one asked for."""
        fitted = weights()[WORDS_ALONE if self.found.vectors is None else WITH_VECTORS]
        measures = self.features()
        weighed = np.array([fitted[name] for name in measures])
        scores: Scores = weighed @ np.array(list(measures.values()), np.float64)
        return scores


def survey(views: Sequence[View], query: Query) -> Survey | None:
    """None if there is nothing new to hear, or the query is about nothing."""
    if all(
        len(view.index.rows) <= len(query.skip) and view.index.rows.keys() <= set(query.skip)
        for view in views
    ):
        return None
    if not len(scene := Scene(views)):
        return None
    question = read(query, views, cast=scene.turn(len(scene) - 1).heard_by)
    if not (question.words or question.is_open):
        return None
    found = gather(scene, query, question)
    return Survey(scene, question, found, Shape(found), spoken_of(scene, question, found))


@cache
def weights() -> dict[str, dict[str, float]]:
    fitted: dict[str, dict[str, float]] = json.loads(files(__package__).joinpath(FILE).read_bytes())
    return fitted
