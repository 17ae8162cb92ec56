"""Fit the weights of the signs of a follow-up, and report how they do on logs that were left out.

python -m benchmarks.training.fit_follow_ups [DATA] [--write]

The fit is a logistic regression with a ridge penalty, on the lines that are not plainly for others.
The threshold is where precision and recall are nearest. Each log in turn is left out of both.
Lines that take up another member's are ruled out afterwards, or the threshold would fall to make up
for them.
The signs were chosen with every log in view, so even those figures are somewhat high.
follow_ups.py describes DATA.
"""

import argparse
import json
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.follow_ups import lines_of, parse, scores
from memekin.core.messages import Message, Person, Room, Visibility
from memekin.memory.turns import StoredTurn, character_id
from memekin.runtime.floor import conversations
from memekin.runtime.floor.conversations import Signs, is_for_others, takes_up_another

NOW, ROOM = datetime(2030, 1, 1, tzinfo=UTC), Room("room", Visibility.PRIVATE)
BOTS = {"ubotu", "ubottu"}
"""They speak in many logs."""


def signs_in(moment):
    """Its last line's, whether it is not plainly for others, and whether it takes up another's."""
    *lines, (asker, last, _) = lines_of(moment)
    talk = []

    def add(speaker, text, answers=()):
        place = {"id": str(len(talk)), "room": ROOM.id, "audience": ROOM.id, "order": len(talk)}
        said = {"speaker_id": speaker, "speaker": speaker, "text": text, "answers": answers}
        talk.append(StoredTurn(**place, **said, heard_by=(), at=NOW))

    for speaker, text, calls in lines:
        add(speaker, text)
        if calls:
            add(character_id("doge"), moment["answer"], answers=(talk[-1].key,))
    message = Message("last", "bot", ROOM, Person(asker, asker), last, NOW)
    replied = next(turn.order for turn in talk if turn.answers)
    signs = Signs.of(message, replied, talk)
    is_taken = takes_up_another(message, replied, talk, signs)
    return signs, not is_for_others(message, talk), is_taken


def logs_of(moments):
    """Each one's number. They are in order, and a log begins where nobody is left of the last."""
    people = [{speaker for speaker, _, _ in lines_of(moment)} - BOTS for moment in moments]
    return np.cumsum([0, *(not one & other for one, other in pairwise(people))])


def fit(signs, is_open, wanted):
    """The weights, and the threshold for the sum that they give."""
    weights = LogisticRegression().fit(signs[is_open], wanted[is_open]).coef_[0]
    sums = np.unique((signs @ weights)[is_open])
    between = (sums[1:] + sums[:-1]) / 2
    # Precision and recall are equal where as many lines are heard as are wanted.
    heard = ((signs @ weights)[is_open, None] > between).sum(axis=0)
    return weights, between[np.abs(heard - wanted.sum()).argmin()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="replace the weights in the package")
    moments, arguments = parse(parser)
    signs, is_open, is_taken = map(np.array, zip(*map(signs_in, moments), strict=True))
    wanted, logs = np.array([moment["for_helper"] for moment in moments]), logs_of(moments)
    found = np.zeros(len(moments), bool)
    for log in np.unique(logs):
        out = logs == log
        weights, threshold = fit(signs[~out], is_open[~out], wanted[~out])
        found[out] = (is_open & ~is_taken)[out] & (signs[out] @ weights > threshold)
        own = [moment for moment, is_out in zip(moments, out, strict=True) if is_out]
        print(f"Log {log + 1}, {len(own)} lines: {scores(own, found[out])}")
    print(f"Each log left out: {scores(moments, found)}")
    weights, threshold = fit(signs, is_open, wanted)
    print(f"Fitted on all: {scores(moments, is_open & ~is_taken & (signs @ weights > threshold))}")
    named = zip((*Signs._fields, "threshold"), (*weights, threshold), strict=True)
    print(text := json.dumps({name: round(value, 4) for name, value in named}, indent=2))
    if arguments.write:
        Path(conversations.__file__).with_name(conversations.WEIGHTS).write_text(f"{text}\n")


if __name__ == "__main__":
    main()
