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
    features: Features

    def scores(self) -> Scores:
        """In nats: a turn that scores one more is e times as likely to be the one asked for."""
        fitted = weights()[WORDS_ALONE if self.found.vectors is None else WITH_VECTORS]
        weighed = np.array([fitted[name] for name in self.features])
        return weighed @ np.array(list(self.features.values()), np.float64)


def survey(views: Sequence[View], query: Query) -> Survey | None:
    """None if nothing is audible, or the query is about nothing."""
    if not views or not len(scene := Scene(views)):
        return None
    question = read(query, views, cast=scene.turn(len(scene) - 1).heard_by)
    if not (question.words or question.is_open):
        return None
    found = gather(scene, query, question)
    shape, about = Shape(found), spoken_of(scene, question, found)
    measures = features(scene, question, found, shape, about)
    return Survey(scene, question, found, shape, about, measures)


@cache
def weights() -> dict[str, dict[str, float]]:
    fitted: dict[str, dict[str, float]] = json.loads(files(__package__).joinpath(FILE).read_bytes())
    return fitted
