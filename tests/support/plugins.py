from pathlib import Path
from textwrap import dedent

from memekin.actions.loading import load_plugins

PRELUDE = "import asyncio, sys, threading, time; from memekin.plugin import *\n"


def write_plugin(name, source):
    """The source's lines keep their numbers if it starts with a line break."""
    path = Path("plugins", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(PRELUDE + dedent(source).removeprefix("\n"))
    return path


def loaded(source=None):
    if source:
        write_plugin("kit.py", source)
    return load_plugins(Path("plugins").absolute())
