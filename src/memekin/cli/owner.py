"""The person at the keyboard."""

import getpass
import sys

from memekin.core.messages import Person
from memekin.memory.imports import local_person


def owner(name: str | None) -> Person:
    try:
        return local_person(getpass.getuser() if name is None else name)
    except (KeyError, OSError):  # a container's user may have no name
        return local_person("friend")


def at_a_terminal() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stdout.isatty()
