"""The turns of one index. Neighbours are much alike, so they are compressed together."""

import zlib
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

from pydantic import TypeAdapter

from memekin.memory.turns import StoredTurn

BLOCK_TURNS = 16
DECODED_TURN_BYTES = 1_500
_TURN_JSON = TypeAdapter(StoredTurn)


class TurnBlocks:
    """Turns by row, which may come back without their hearers."""

    def __init__(self) -> None:
        self._blocks: list[bytes] = []
        self._block_bytes = 0
        self._newest: list[StoredTurn | bytes] = []
        """Too few for a block. Bytes are JSON."""

    def __len__(self) -> int:
        return BLOCK_TURNS * len(self._blocks) + len(self._newest)

    def __getitem__(self, row: int) -> StoredTurn:
        """Not for a row that was erased."""
        number, place = divmod(row, BLOCK_TURNS)
        turn = (self._lines(number) if number < len(self._blocks) else self._newest)[place]
        return _TURN_JSON.validate_json(turn) if isinstance(turn, bytes) else turn

    @property
    def size_bytes(self) -> int:
        return self._block_bytes + DECODED_TURN_BYTES * len(self._newest)

    def extend(self, turns: Iterable[StoredTurn | bytes]) -> None:
        for turn in turns:
            self._newest.append(turn)
            if len(self._newest) == BLOCK_TURNS:
                lines = (it if isinstance(it, bytes) else json_of(it) for it in self._newest)
                self._blocks.append(block := _compressed(lines))
                self._block_bytes += len(block)
                self._newest = []

    def erase(self, rows: Iterable[int]) -> None:
        for number, inside in groupby(sorted(rows), lambda row: row // BLOCK_TURNS):
            places = {row % BLOCK_TURNS for row in inside}
            if number < len(self._blocks):
                lines = enumerate(self._lines(number))
                block = _compressed(b"" if place in places else line for place, line in lines)
                self._block_bytes += len(block) - len(self._blocks[number])
                self._blocks[number] = block
            else:
                turns = enumerate(self._newest)
                self._newest = [b"" if place in places else turn for place, turn in turns]

    def _lines(self, number: int) -> list[bytes]:
        return zlib.decompress(self._blocks[number]).split(b"\n")


def json_of(turn: StoredTurn) -> bytes:
    """One line, without the hearers. With a large cast, they would be most of it."""
    return _TURN_JSON.dump_json(replace(turn, heard_by=()), by_alias=True, exclude_defaults=True)


def _compressed(lines: Iterable[bytes]) -> bytes:
    return zlib.compress(b"\n".join(lines), level=1, wbits=13)
