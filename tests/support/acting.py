"""Doge with a plugin of the test's own."""

from pathlib import Path
from textwrap import dedent

from tests.support.characters import write_character

PRELUDE = """
import asyncio, time
from datetime import timedelta
from pathlib import Path
from memekin.plugin import *

def note(what):
    with Path("ran.txt").open("a") as file:
        print(what, file=file)
"""


def equip(source, *actions, **keys):
    Path("plugins").mkdir(exist_ok=True)
    Path("plugins/kit.py").write_text(PRELUDE + dedent(source))
    write_character("doge", actions=actions, **keys)


def ran():
    """What the plugin has noted."""
    return Path("ran.txt").read_text().splitlines() if Path("ran.txt").exists() else []


def results(model):
    """What the model was last told of its calls."""
    return [each["content"] for each in model.requests[-1].messages if each["role"] == "tool"]


def texts(parts):
    return [part.text for part in parts]
