"""Slash commands: their menu, and the first response that each needs within three seconds."""

import asyncio
import logging
import re
from collections.abc import Sequence
from typing import Any, cast

import discord

from memekin.core.clock import Clock
from memekin.core.errors import NeedsOwner, RetryLater
from memekin.core.messages import Addressing, Message, Room, Visibility
from memekin.core.platform import CommandSpec
from memekin.platforms.discord.api import Api, Json
from memekin.platforms.discord.errors import Refused
from memekin.platforms.discord.ids import Hook, namespaced
from memekin.platforms.discord.translate import person
from memekin.platforms.lineup import Lineup

log = logging.getLogger(__name__)

EPHEMERAL = 64
MAX_CHOICES = 25
REGISTER_AGAIN_SECONDS = 600
RESPONSE_SECONDS = 3

_MENU = "/applications/{application_id}/commands"
_CALLBACK = "/interactions/{webhook_id}/{webhook_token}/callback"
_Response = discord.InteractionResponseType


class Commands:
    def __init__(self, api: Api, lineup: Lineup, clock: Clock) -> None:
        self._api = api
        self._lineup = lineup
        self._clock = clock
        self._registered: list[Json] | None = None

    async def register(self, specs: Sequence[CommandSpec]) -> None:
        """Make Discord's menu match, or warn. Changes are rationed, so this looks first."""
        menu = [_definition(spec) for spec in specs]
        if menu == self._registered:
            return
        application = self._api.application_id or 0
        try:
            listed = await self._api.call("GET", _MENU, application_id=application)
            if _essentials(listed) != _essentials(menu):
                await self._api.call("PUT", _MENU, menu, application_id=application)
        except (RetryLater, Refused) as error:
            log.warning("The slash commands are not registered yet. %s", error)
        else:
            self._registered = menu

    async def register_later(self, specs: Sequence[CommandSpec]) -> None:
        """Keep trying until the menu is registered."""
        while self._registered is None:
            await self._clock.sleep(REGISTER_AGAIN_SECONDS)
            await self.register(specs)

    def message(self, interaction: discord.Interaction, room: Room) -> Message:
        is_direct = room.visibility is Visibility.DIRECT
        return Message(
            id=namespaced(interaction.id),
            account=self._api.account,
            room=room,
            author=person(interaction.user),
            text=f"/{_data(interaction)['name']} {_argument(interaction)}".strip(),
            at=interaction.created_at,
            addressing=Addressing.DIRECT if is_direct else Addressing.MENTION,
            ref=Hook(interaction.application_id, interaction.token).ref,
            discreet=True,
        )

    async def defer(self, interaction: discord.Interaction) -> bool:
        """Promise a private answer. False if the member has been told that the command failed."""
        kind = _Response.deferred_channel_message
        return await self._respond(interaction, kind, {"flags": EPHEMERAL})

    async def turn_away(self, interaction: discord.Interaction) -> None:
        """Say that a command cannot be taken now: unlike a message, it cannot be fetched later."""
        notice = {"content": "Too busy just now. Try again in a minute.", "flags": EPHEMERAL}
        await self._respond(interaction, _Response.channel_message, notice)

    async def complete(self, interaction: discord.Interaction) -> None:
        typed = _argument(interaction).casefold()
        choices = [
            {"name": persona.name[:100], "value": persona.id[:100]}
            for persona in self._lineup.cast
            if typed in persona.name.casefold() or typed in persona.id.casefold()
        ]
        answer = {"choices": choices[:MAX_CHOICES]}
        await self._respond(interaction, _Response.autocomplete_result, answer)

    async def _respond(self, interaction: discord.Interaction, kind: _Response, data: Json) -> bool:
        """False only if the response surely did not count."""
        body = {"type": kind.value, "data": data}
        try:
            async with asyncio.timeout(RESPONSE_SECONDS):
                await self._api.call(
                    "POST",
                    _CALLBACK,
                    body,
                    webhook_id=interaction.id,
                    webhook_token=interaction.token,
                )
        except (Refused, NeedsOwner) as error:
            log.info("A slash command could not be acknowledged. %s", error)
            return False
        except (RetryLater, TimeoutError):
            log.info("A slash command may not have been acknowledged in time")
        return True


def _definition(spec: CommandSpec) -> Json:
    option = {
        "type": discord.AppCommandOptionType.string.value,
        # One name that Discord bars, such as `on|off`, would cost the whole menu.
        "name": re.sub(r"[^\w-]+", "_", (spec.argument or "").lower())[:32],
        "description": (spec.argument or "").capitalize()[:100],
        "autocomplete": spec.argument == "character",
    }
    return {
        "name": spec.name,
        "description": spec.description[:100],
        "options": [option] if spec.argument else [],
        "contexts": [0, 1],  # servers and the bot's DMs
        "integration_types": [0],  # installed in a server, not on a person's account
    }


def _essentials(menu: Sequence[Json]) -> dict[str, Any]:
    """What matters of a menu: Discord adds fields to it, and drops those that are false."""
    keys = ("type", "name", "description", "required", "autocomplete")
    return {
        command["name"]: (
            command["description"],
            sorted(command.get("contexts") or ()),
            [[option.get(key) or None for key in keys] for option in command.get("options") or ()],
        )
        for command in menu
    }


def _data(interaction: discord.Interaction) -> Json:
    return cast(Json, interaction.data)


def _argument(interaction: discord.Interaction) -> str:
    options = _data(interaction).get("options") or ()
    return " ".join(str(option.get("value", "")) for option in options).strip()
