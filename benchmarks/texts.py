"""Varied chat lines, so that no cache can answer in place of the code being measured."""

import random
import re

WHO = ("i", "my sister", "our neighbour", "my boss", "grandma", "the new intern", "my flatmate")
DID = ("bought", "lost", "painted", "finally fixed", "dreamt about", "sold", "borrowed", "hid")
KIND = ("tiny", "purple", "second-hand", "haunted", "enormous", "Swedish", "broken", "lucky")
WHAT = ("bicycle", "cactus", "violin", "teapot", "kayak", "telescope", "sofa", "drone", "wok")
WHERE = ("in Porto", "at work", "near the lake", "on the train", "in Osaka", "behind the gym")
WHEN = ("yesterday", "last summer", "this morning", "on Friday", "ages ago", "at midnight")
TAIL = ("", "", ", is that normal?", " and now it smells weird", ", what should we do about it?")
REPLY = re.compile(r"such .+, much [0-9]+, very nice fren")


def member_line(rng: random.Random) -> str:
    """Up to 120 characters."""
    who, did, kind, what, where, when, tail = map(
        rng.choice, (WHO, DID, KIND, WHAT, WHERE, WHEN, TAIL)
    )
    return f"{who} {did} a {kind} {what} {where} {when} for {rng.randrange(999)} euros{tail}"[:120]


def reply_line(rng: random.Random) -> str:
    """Eight words."""
    return f"such {rng.choice(KIND)} {rng.choice(WHAT)}, much {rng.randrange(9999)}, very nice fren"
