"""The commands as Discord's menus list them."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import discord

from memekin.core.platform import CommandSpec
from memekin.platforms.discord.api import Json

MOST_COMMANDS = 100

_NAME = re.compile(r"[-\w]{1,32}")
_SERVERS, _BOTS_DMS = 0, 1
_MEMBER = {
    "type": discord.AppCommandOptionType.user.value,
    "name": "member",
    "description": "Whom",
    "required": True,
}


def menu_of(specs: Sequence[CommandSpec], *, hides: bool) -> list[Json]:
    """With `hides`, only those who may manage messages see the moderators' commands."""
    # One command too many, or one bad name, would cost the whole menu. Such commands are typed.
    fit = [spec for spec in specs if spec.listed and _NAME.fullmatch(spec.name)]
    return [
        entry | _audience(spec, hides=hides)
        for spec in fit[:MOST_COMMANDS]
        for entry in _entries(spec)
    ]


def label_of(spec: CommandSpec) -> str:
    """Its name in a message's own menu."""
    return spec.on_a_message[:32].strip()


def essentials(menu: Sequence[Json]) -> dict[tuple[int, str], Any]:
    """What matters of a menu: Discord adds fields to it, and drops those that are false."""
    keys = ("type", "name", "description", "required", "autocomplete")
    return {
        (command["type"], command["name"]): (
            command.get("description") or "",
            sorted(command.get("contexts") or ()),
            str(command.get("default_member_permissions")),
            [[option.get(key) or None for key in keys] for option in command.get("options") or ()],
        )
        for command in menu
    }


def _entries(spec: CommandSpec) -> Iterator[Json]:
    argument = {
        "type": discord.AppCommandOptionType.string.value,
        # One name that Discord bars, such as `on|off`, would cost the whole menu.
        "name": re.sub(r"[^\w-]+", "_", (spec.argument or "").lower())[:32],
        "description": (spec.argument or "").capitalize()[:100],
        "autocomplete": spec.argument == "character",
    }
    yield {
        "type": discord.AppCommandType.chat_input.value,
        "name": spec.name.lower(),
        "description": spec.description.strip()[:100] or spec.name,
        "options": [_MEMBER] * spec.names_a_member + [argument] * bool(spec.argument),
    }
    if label := label_of(spec):
        yield {"type": discord.AppCommandType.message.value, "name": label}


def _audience(spec: CommandSpec, *, hides: bool) -> Json:
    needed = discord.Permissions(manage_messages=True).value
    return {
        "contexts": [_SERVERS] if spec.for_moderators else [_SERVERS, _BOTS_DMS],
        "integration_types": [0],  # installed in a server, not on a person's account
        "default_member_permissions": needed if spec.for_moderators and hides else None,
    }
