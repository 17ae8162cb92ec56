"""Whether the floor hears a member's next line when it is for the character, and only then.

python -m benchmarks.follow_ups [DATA]

Each line of DATA is a JSON object: `asker` puts a `question` to `helper`, who gives an `answer`,
and `for_helper` says whether the asker's `next` line was meant for them. `before` and `between` are
the talk around that, as lists of [speaker, text]. The character plays the helper.

The moments come from the Ubuntu IRC logs, by the reply links of Kummerfeld et al. 2019 (CC BY 4.0).
The weights are fitted on all of them, so this shows that the real reply path agrees with the fit.
training/fit_follow_ups.py gives the figures for lines that were left out of it.
"""

import argparse
import asyncio
import json
import os
import re
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.prompts import staged
from memekin.core.messages import Addressing, Person, Room, Visibility
from memekin.testing import FakeClock


def lines_of(moment):
    """The members' lines, each with its speaker and whether it calls the character."""
    asker, helper = moment["asker"], moment["helper"]
    return [
        *((*line, False) for line in moment["before"] if line[0] != helper),
        (asker, re.sub(rf"^{re.escape(helper)}[:,]? ", "", moment["question"]), True),
        *((*line, False) for line in moment["between"]),
        (asker, moment["next"], False),
    ]


async def heard(moments):
    """For each moment, played in a room of its own, whether its last line got a reply."""
    clock, found = FakeClock(datetime(2030, 3, 8, tzinfo=UTC)), []
    async with staged(clock) as (stage, model):
        for number, moment in enumerate(moments):
            room = Room(f"stage:{number}", Visibility.PRIVATE)
            model.reply = moment["answer"]
            for name, text, calls in lines_of(moment):
                clock.advance(seconds=5)
                addressing = Addressing.MENTION if calls else Addressing.NONE
                person = Person(f"stage:{number}:{name}", name)
                parts = await stage.say(person, text, addressing=addressing, room=room)
                model.reply = "wow" if calls else model.reply
            found.append(any(part.persona for part in parts))
    return found


def scores(moments, found):
    right = sum(was and moment["for_helper"] for moment, was in zip(moments, found, strict=True))
    wanted = sum(moment["for_helper"] for moment in moments)
    return f"precision {right / max(sum(found), 1):.3f}, recall {right / max(wanted, 1):.3f}"


def parse(parser):
    """The moments, and the arguments."""
    default = Path(os.environ.get("MEMEKIN_TEST_DATA", "."), "follow-ups.jsonl")
    parser.add_argument("data", nargs="?", type=Path, default=default)
    if not (path := (arguments := parser.parse_args()).data).is_file():
        parser.error(f"{path} is no file. benchmarks/follow_ups.py gives its format.")
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()], arguments


def main():
    moments, _ = parse(argparse.ArgumentParser(description=__doc__))
    print(f"All {len(moments)}: {scores(moments, asyncio.run(heard(moments)))}")


if __name__ == "__main__":
    main()
