"""What each character can do."""

from collections.abc import Mapping, Sequence

from memekin.actions.action import Action
from memekin.actions.plugins import Plugins
from memekin.core.alerts import Alert
from memekin.core.mcp_settings import McpServer


class Repertoire:
    """Building it does no I/O."""

    def __init__(self, plugins: Plugins, servers: Mapping[str, McpServer], alert: Alert) -> None:
        self.plugins = plugins

    async def of(self, listed: Sequence[str]) -> list[Action]:
        """The actions that a character lists, less those that cannot be had just now."""
        return [self.plugins.actions[name] for name in listed if name in self.plugins.actions]

    def commands_of(self, listed: Sequence[str]) -> dict[str, Action]:
        """Those of them that are chat commands too, by command."""
        actions = (self.plugins.actions[name] for name in listed if name in self.plugins.actions)
        return {each.options.command: each for each in actions if each.options.command}

    async def close(self) -> None:
        pass
