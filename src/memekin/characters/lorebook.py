"""Lore that enters the prompt only when the talk touches it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Lorebook:
    pass
