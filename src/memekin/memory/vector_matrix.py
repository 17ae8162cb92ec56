"""The vectors of one index."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from memekin.core.models import Vectors

_FULL_SCALE = 127


class VectorMatrix:
    """Vectors at a byte a dimension, with their signs for a quick first pass.

    Rows that were never set, such as those of most replies, share the first slot, of zeros.
    """

    def __init__(self) -> None:
        self._slot_of = np.zeros(0, np.int32)
        self._used = 1
        self._codes = np.zeros((0, 0), np.int8)
        self._scales = np.zeros(0, np.float32)
        self._signs = np.zeros((0, 0), np.uint64)
        """One line for each 64 dimensions, so that a pass reads memory in order."""

    @property
    def width(self) -> int:
        return int(self._codes.shape[1])

    @property
    def size_bytes(self) -> int:
        return self._codes.nbytes + self._scales.nbytes + self._signs.nbytes + self._slot_of.nbytes

    def put(self, rows: list[int], vectors: Vectors) -> None:
        scales = np.maximum(np.abs(vectors).max(axis=1), 1e-9) / _FULL_SCALE
        self._add(np.array(rows), np.rint(vectors / scales[:, None]), scales, _signs(vectors))

    def packed(self, count: int) -> tuple[bytes, bytes, bytes]:
        """The codes, scales and signs of the first rows. All are empty if none has a vector."""
        slots = self._slots(np.arange(count if self.width else 0))
        codes, scales, signs = self._codes[slots], self._scales[slots], self._signs[:, slots]
        return codes.tobytes(), scales.tobytes(), signs.T.tobytes()

    def unpack(self, start: int, all_codes: bytes, all_scales: bytes, all_signs: bytes) -> None:
        scales = np.frombuffer(all_scales, np.float32)
        if len(rows := np.flatnonzero(scales)):
            codes = np.frombuffer(all_codes, np.int8).reshape(len(scales), -1)
            signs = np.frombuffer(all_signs, np.uint64).reshape(len(scales), -1)
            self._add(start + rows, codes[rows], scales[rows], signs[rows])

    def take(self, rows: NDArray[np.intp], width: int) -> Vectors:
        if not width or self.width != width:
            return np.zeros((len(rows), width), np.float32)
        slots = self._slots(rows)
        vectors = self._codes.take(slots, axis=0).astype(np.float32)
        vectors *= self._scales.take(slots)[:, None]
        return vectors

    def agreements(self, vector: Vectors, count: int) -> NDArray[np.int16]:
        """For the first `count` rows, in how many dimensions they have the vector's sign."""
        if self.width != len(vector):
            return np.zeros(count, np.int16)
        agreeing = np.zeros(self._used, np.int16)
        for line, signs in zip(self._signs, _signs(vector[None])[0], strict=True):
            agreeing[1:] += np.bitwise_count(line[1 : self._used] ^ ~signs)
        return agreeing.take(self._slots(np.arange(count)))

    def _slots(self, rows: NDArray[np.intp]) -> NDArray[np.int32]:
        """The last row is never set, and so stands for all beyond it."""
        return self._slot_of.take(rows, mode="clip")

    def _add(
        self, rows: NDArray[np.intp], codes: NDArray[Any], scales: Vectors, signs: NDArray[Any]
    ) -> None:
        start, end = self._used, self._used + len(rows)
        if end > len(self._codes):
            self._grow(end + end // 4 + 8, codes.shape[1], signs.shape[1])
        if (lacking := rows[-1] + 2 - len(self._slot_of)) > 0:
            spare = np.zeros(lacking + rows[-1] // 4 + 8, np.int32)
            self._slot_of = np.concatenate([self._slot_of, spare])
        self._codes[start:end], self._scales[start:end] = codes, scales
        self._signs[:, start:end] = signs.T
        self._slot_of[rows], self._used = np.arange(start, end), end

    def _grow(self, slots: int, width: int, lines: int) -> None:
        codes, signs = np.zeros((slots, width), np.int8), np.zeros((lines, slots), np.uint64)
        if held := len(self._codes):
            codes[:held], signs[:, :held] = self._codes, self._signs
        self._codes, self._signs = codes, signs
        self._scales = np.concatenate([self._scales, np.zeros(slots - held, np.float32)])


def _signs(vectors: Vectors) -> NDArray[np.uint64]:
    positive = np.zeros((len(vectors), -(-vectors.shape[1] // 64) * 64), np.bool_)
    positive[:, : vectors.shape[1]] = vectors > 0
    return np.packbits(positive, axis=1).view(np.uint64)
