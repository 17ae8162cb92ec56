"""All that the plugins add."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field

from memekin.actions.action import Action
from memekin.core.models import Provider
from memekin.core.styles import MemoryStyle


@dataclass(frozen=True, slots=True)
class Hook:
    plugin: str
    call: Callable[..., Awaitable[object]]
    """It takes all of its specification's arguments by name, and runs like an action's `call`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Plugins:
    actions: Mapping[str, Action] = field(default_factory=dict)
    prompt_context: Sequence[Hook] = ()
    """Called with `context` and `message`, each gives a line for the prompt, or None."""
    after_turn: Sequence[Hook] = ()
    """Called with `context`, `message` and `reply`."""
    memory_styles: Mapping[str, MemoryStyle] = field(default_factory=dict)
    providers: Mapping[str, Provider] = field(default_factory=dict)
    failures: Mapping[str, str] = field(default_factory=dict)
    """For each plugin that did not load, what to tell the owner."""
