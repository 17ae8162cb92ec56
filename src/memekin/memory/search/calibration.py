"""Any embedder's cosines on one scale, found by embedding a few known sentences once."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import regex

from memekin.core.models import Vectors

UNRELATED, RELATED = 0.1, 0.45
"""The default embedder's mean cosines for the English probes. The cut-offs assume them."""
LEAST_SEPARATION = 1.5
"""In standard deviations of unrelated pairs. Below it, the embedder cannot read a script."""

_ENGLISH = (
    ("what is my job?", "I work nights as a nurse"),
    ("do I have any pets?", "we adopted a kitten last spring"),
    ("which city is home for me?", "I live in Lisbon"),
    ("what food do I like?", "nothing beats a bowl of ramen"),
    ("which instrument do I play?", "been practising the violin all week"),
    ("what sport do I do?", "my football team lost again"),
    ("what do I drive?", "bought a used Toyota"),
    ("am I ill?", "I have a fever and a sore throat"),
)
_OTHER_SCRIPTS = (
    ("我的职业是什么？", "我在医院当护士"),
    ("我养宠物吗？", "我家有一只小猫"),
    ("我的家乡在哪里？", "我出生于成都"),
    ("我爱吃什么？", "我最喜欢火锅"),
    ("私の楽器は何？", "毎日ピアノを練習している"),
    ("好きなスポーツは？", "週末はいつも野球をする"),
    ("Какая у меня машина?", "Купил подержанную Тойоту"),
    ("Я болею?", "Высокая температура и кашель"),
)
PROBES = tuple(text for pair in (*_ENGLISH, *_OTHER_SCRIPTS) for text in pair)

_LATIN = regex.compile(r"\p{Latin}")
_OTHER = regex.compile(r"[\p{L}--\p{Latin}]", regex.VERSION1)


@dataclass(frozen=True, slots=True)
class Scale:
    """A linear map of cosines, applied to the query's vector so that searching costs no more."""

    gain: float = 1.0
    shift: "Vectors | None" = None

    @classmethod
    def measure(cls, questions: Vectors, answers: Vectors) -> tuple[Self, float]:
        """Also how well the embedder tells related sentences from unrelated ones."""
        cosines = questions @ answers.T
        others = cosines[~np.eye(len(cosines), dtype=np.bool_)]
        gap = float(cosines.diagonal().mean() - others.mean())
        gain = (RELATED - UNRELATED) / max(gap, 0.02)
        centre = answers.mean(axis=0)
        # Every text's product with `level` is about 1, which makes a constant of it.
        level = centre / max(float(centre @ centre), 1e-6)
        offset = min(UNRELATED - gain * float(others.mean()), 0)
        return cls(gain, offset * level), gap / max(float(others.std()), 1e-6)

    def apply(self, vector: Vectors) -> Vectors:
        return vector if self.shift is None else self.gain * vector + self.shift


@dataclass(frozen=True, slots=True)
class Calibration:
    latin: Scale
    other_scripts: Scale | None

    @classmethod
    def measure(cls, vectors: Mapping[str, Vectors]) -> Self:
        (latin, _), (other, separation) = (
            Scale.measure(
                *(np.array([vectors[t] for t in side]) for side in zip(*pairs, strict=True))
            )
            for pairs in (_ENGLISH, _OTHER_SCRIPTS)
        )
        return cls(latin, other if separation >= LEAST_SEPARATION else None)

    def reads(self, text: str) -> bool:
        return self._scale(text) is not None

    def adjust(self, text: str, vector: Vectors) -> "Vectors | None":
        scale = self._scale(text)
        return scale.apply(vector) if scale else None

    def _scale(self, text: str) -> Scale | None:
        if text.isascii() or len(_LATIN.findall(text)) >= 2 * len(_OTHER.findall(text)):
            return self.latin
        return self.other_scripts


KNOWN = {"Xenova/all-MiniLM-L6-v2:int8": Calibration(Scale(), other_scripts=None)}
"""Embedders that need no probing."""
