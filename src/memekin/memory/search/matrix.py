"""A shelf's vectors at a byte a dimension, with their signs for a quick first pass."""

import numpy as np
from numpy.typing import NDArray

from memekin.core.models import Vectors

_FULL_SCALE = 127


class Matrix:
    """A row that was never set is all zeros."""

    def __init__(self) -> None:
        self._codes = np.zeros((0, 0), np.int8)
        self._scales = np.zeros(0, np.float32)
        self._signs = np.zeros((0, 0), np.uint64)
        """One line for each 64 dimensions, so that a pass reads memory in order."""

    def put(self, rows: list[int], vectors: Vectors) -> None:
        signs = _signs(vectors)
        if rows[-1] >= len(self._codes):
            self._grow(rows[-1] + rows[-1] // 4 + 8, vectors.shape[1], signs.shape[1])
        scales = np.maximum(np.abs(vectors).max(axis=1), 1e-9) / _FULL_SCALE
        self._codes[rows] = np.rint(vectors / scales[:, None])
        self._scales[rows] = scales
        self._signs[:, rows] = signs.T

    def take(self, rows: NDArray[np.intp], width: int) -> Vectors:
        if self._codes.shape[1] != width:
            return np.zeros((len(rows), width), np.float32)
        vectors = self._codes.take(rows, axis=0, mode="clip").astype(np.float32)
        vectors *= (self._scales.take(rows, mode="clip") * (rows < len(self._scales)))[:, None]
        return vectors

    def agreements(self, vector: Vectors, count: int) -> NDArray[np.int16]:
        """For the first `count` rows, in how many dimensions they have the vector's sign."""
        agreeing = np.zeros(count, np.int16)
        if self._codes.shape[1] == len(vector):
            known = min(count, len(self._scales))
            for line, signs in zip(self._signs, _signs(vector[None])[0], strict=True):
                agreeing[:known] += np.bitwise_count(line[:known] ^ ~signs)
            agreeing[:known] *= self._scales[:known] > 0
        return agreeing

    def _grow(self, rows: int, width: int, lines: int) -> None:
        codes, signs = np.zeros((rows, width), np.int8), np.zeros((lines, rows), np.uint64)
        if held := len(self._codes):
            codes[:held], signs[:, :held] = self._codes, self._signs
        self._codes, self._signs = codes, signs
        self._scales = np.concatenate([self._scales, np.zeros(rows - held, np.float32)])


def _signs(vectors: Vectors) -> NDArray[np.uint64]:
    positive = np.zeros((len(vectors), -(-vectors.shape[1] // 64) * 64), np.bool_)
    positive[:, : vectors.shape[1]] = vectors > 0
    return np.packbits(positive, axis=1).view(np.uint64)
