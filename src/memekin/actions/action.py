"""An action, whether it came from a function, a LangChain tool or an MCP server."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from memekin.core.declarations import Declaration
from memekin.core.models import Tool
from memekin.plugin import Context

Arguments: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Action:
    tool: Tool
    plugin: str
    options: Declaration
    check: Callable[[Arguments], Arguments]
    """From JSON values to what `call` takes. Raises `BadArguments`."""
    call: Callable[[Arguments, Context], Awaitable[str]]
    """The result as text. It never blocks the loop, is cancelled at once, and raises anything."""
    people: frozenset[str] = frozenset()
    """The parameters that take a `Person`: a name in the schema, and its fields for `check`."""
    source: object = None
    """The function that it was made from."""

    @property
    def name(self) -> str:
        return self.tool.name
