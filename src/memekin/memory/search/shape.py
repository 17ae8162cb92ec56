"""Which turns belong together: neighbours and sittings."""

from dataclasses import dataclass

import numpy as np

from memekin.memory.index import Mask
from memekin.memory.search.candidates import Candidates
from memekin.memory.search.cues import Cue
from memekin.memory.search.scene import Positions, Scores

SITTING_GAP_SECONDS = 3 * 3600
_STEPS = np.arange(1, 5)[:, None]
"""How many turns away a neighbour may be."""
PASSAGE = (0.15, 0.25, 0.35, 0.5, 0, 0, 0, 0, 0, 0.5, 0.35, 0.25, 0.15)
_GAP = len(PASSAGE) // 2 + 1
FADE = 0.6
"""What is left of a neighbour's weight for each further turn in between."""


@dataclass(frozen=True, slots=True)
class Link:
    """For each candidate, one neighbour and its weight, which is zero where there is none."""

    to: Positions
    weight: Scores

    def lend(self, scores: Scores) -> Scores:
        return scores.take(self.to, axis=-1) * self.weight


class Shape:
    """Neighbours go by speaker and not by place, so bursts and crowded rooms read like dialogue."""

    def __init__(self, found: Candidates) -> None:
        threads, times, flags = found.columns["thread"], found.columns["at"], found.flags
        self._found = found
        opens = np.ones(len(found), np.bool_)
        opens[1:] = (threads[1:] != threads[:-1]) | (
            np.abs(times[1:] - times[:-1]) > SITTING_GAP_SECONDS
        )
        self._sitting = np.cumsum(opens) - 1
        self._starts = np.flatnonzero(opens)
        steps = np.full(len(found), _GAP)
        steps[1:] = np.minimum(found.positions[1:] - found.positions[:-1], _GAP)
        self._places = np.cumsum(np.where(opens, _GAP, steps))
        """The turns on a line, with a gap between sittings that nothing reaches across."""
        # What members say next answers neither a question put to a character nor a bot's remark.
        closed = flags[Cue.ONLY_ASKS] & flags[Cue.TO_CAST]
        self._lends = np.where(flags[Cue.BOT], flags[Cue.ASKS], ~closed & ~flags[Cue.SMALL_TALK])

        there, own, other = self._nearby(-1)
        self.own_before, self.other_before = _link(there, own, 2), _link(there, other, 1)
        # Speaking once after a question answers it, but for the rest of a burst.
        answered = np.logical_or.accumulate(own & np.logical_or.accumulate(other))
        self.asked = _link(there, other & flags[Cue.ASKS][there] & ~answered, 1)
        """The question that it may answer."""
        there, own, other = self._nearby(1)
        self.own_after, self.other_after = _link(there, own, 2), _link(there, other, 1)

    def best_in_sitting(self, scores: Scores) -> Scores:
        return np.maximum.reduceat(scores, self._starts, axis=-1).take(self._sitting, axis=-1)

    def around(self, scores: Scores) -> Scores:
        """The sum of the scores a little further off than the neighbours, in the same sitting."""
        line = np.zeros(self._places[-1] + _GAP)
        line[self._places] = scores * self._lends
        return np.convolve(line, PASSAGE, "same").take(self._places)

    def _nearby(self, direction: int) -> tuple[Positions, Mask, Mask]:
        """A line for each step away: the turn there, and whether it is one's own or another's."""
        found = self._found
        there = (np.arange(len(found)) + direction * _STEPS) % len(found)
        near = self._places.take(there) - self._places == direction * _STEPS
        near &= self._lends.take(there)
        same = found.columns["speaker"].take(there) == found.columns["speaker"]
        return there, near & same, near & ~same


def _link(there: Positions, allowed: Mask, usual_steps: int) -> Link:
    nearest = allowed.argmax(axis=0) * there.shape[1] + np.arange(there.shape[1])
    weights = FADE ** np.maximum(_STEPS - usual_steps, 0) * allowed
    return Link(there.take(nearest), weights.take(nearest))
