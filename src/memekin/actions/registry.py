"""What each character can do."""

import asyncio
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count

from memekin.actions.json_schemas import LONGEST_NAME, legal_name
from memekin.actions.loading import built_in_beside
from memekin.actions.mcp_connection import McpConnection
from memekin.actions.plugins import Action, Plugin, Plugins
from memekin.config.mcp_servers import McpServer
from memekin.core.alerts import Alert


def actions_named(name: str, actions: Mapping[str, Action]) -> list[Action]:
    """What a name in a character's list gives: an action and its parts, else a plugin's actions."""
    if not (chosen := actions.get(name)):
        found = [each for each in actions.values() if each.plugin == name]
    else:
        own = (each for each in actions.values() if each.plugin == chosen.plugin)
        found = [chosen, *(each for each in own if each.options.part_of == name)]
    return [each for each in found if each.options.command or _is_for_models(each)]


def server_named(name: str, servers: Collection[str]) -> str | None:
    """The MCP server that `SERVER` or `SERVER.tool` means."""
    fitting = (each for each in servers if re.fullmatch(rf"{re.escape(each)}(\..+)?", name))
    return max(fitting, key=len, default=None)


def is_known(name: str, plugins: Plugins, servers: Collection[str]) -> bool:
    """Whether a character may list it. Only a server itself knows its tools."""
    if server_named(name, servers) is not None:
        return True
    return bool(actions_named(name, plugins.actions) or listening([name], plugins))


def listening(listed: Sequence[str], plugins: Plugins) -> list[Plugin]:
    """The plugins with room hooks that a character's list names, or names an action of."""
    names = {plugins.actions[name].plugin if name in plugins.actions else name for name in listed}
    are_own = names <= {each.name for each in plugins.loaded}
    everyone = (*plugins.loaded, *(() if are_own else built_in_beside(plugins.loaded)))
    return [each for each in everyone if each.room_hooks and each.name in names]


class ActionRegistry:
    """Building it does no I/O."""

    def __init__(self, plugins: Plugins, servers: Mapping[str, McpServer], alert: Alert) -> None:
        self.plugins = plugins
        self._connections = {
            name: McpConnection(name, server, alert) for name, server in servers.items()
        }

    def connect(self, listed: Iterable[str]) -> list[McpConnection]:
        """Begin to connect, in the background, to the servers that these names need."""
        needed = dict.fromkeys(server_named(name, self._connections) for name in listed)
        connections = [self._connections[server] for server in needed if server is not None]
        for connection in connections:
            connection.start()
        return connections

    async def of(self, listed: Sequence[str]) -> list[Action]:
        """What a model is offered for a character's list, less what cannot be had just now."""
        actions = {each.name: each for each in self._own(listed) if _is_for_models(each)}
        for connection in self.connect(listed):
            await connection.first_try()
        for action in dict.fromkeys(chain.from_iterable(map(self._served, listed))):
            name = _free_name(action, actions)
            actions[name] = replace(action, tool=replace(action.tool, name=name))
        return list(actions.values())

    def commands_of(self, listed: Sequence[str]) -> dict[str, Action]:
        """The chat commands that a character's list gives."""
        return {each.options.command: each for each in self._own(listed) if each.options.command}

    async def close(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._connections.values()))

    def _own(self, listed: Sequence[str]) -> Iterable[Action]:
        return chain.from_iterable(actions_named(name, self.plugins.actions) for name in listed)

    def _served(self, name: str) -> list[Action]:
        if (server := server_named(name, self._connections)) is None:
            return []
        return self._connections[server].actions(name[len(server) + 1 :])


def _is_for_models(action: Action) -> bool:
    """One whose name starts with `_` is run only as a command, or by `later`."""
    return not action.name.startswith("_")


def _free_name(action: Action, taken: Collection[str]) -> str:
    full = legal_name(f"{action.plugin}_{action.name}")
    numbered = (f"{full[: LONGEST_NAME - 5]}_{number}" for number in count(2))
    return next(name for name in chain([action.name, full], numbered) if name not in taken)
