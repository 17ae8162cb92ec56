"""How a character remembers."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import TypeAlias


@dataclass(frozen=True, slots=True)
class MemoryStyle:
    lasting: bool = True
    """Whether anything outlives the recent window."""
    summarised: bool = True
    """Whether a model may summarise episodes and find facts in them."""
    recalls_replies: bool = True
    """Whether the cast's own words can be recalled, beside the members'."""
    half_life_days: float | None = None
    """How soon a memory that is not used loses half its importance. None is never."""
    favours_asker: bool = False
    """Whether the asker's own words rank higher, even when they do not ask about themselves."""


Styles: TypeAlias = Mapping[str, MemoryStyle]
"""Those that plugins add."""
NO_STYLES: Styles = MappingProxyType({})

MEMORY_STYLES = {
    "companion": MemoryStyle(half_life_days=365, favours_asker=True),
    "community": MemoryStyle(half_life_days=90),
    "precise": MemoryStyle(summarised=False, recalls_replies=False),
    "none": MemoryStyle(lasting=False, summarised=False),
}
DEFAULT_STYLE = MEMORY_STYLES["community"]
