"""Commands and buttons: their menus, what an interaction means, and its first response."""

import asyncio
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

import discord

from memekin.core.clock import Clock
from memekin.core.errors import NeedsOwner, RetryLater, StoreUnavailable
from memekin.core.messages import Addressing, Button, Message, Person, Persona, Room, Visibility
from memekin.core.platform import CommandSpec, Host
from memekin.core.text import translatable
from memekin.languages import in_use, language_of_locale, speaking, tr
from memekin.platforms.common import AccountCast
from memekin.platforms.discord.client import DiscordClient, Json
from memekin.platforms.discord.errors import RequestRefused
from memekin.platforms.discord.ids import WebhookKey, namespaced
from memekin.platforms.discord.incoming import MessageReader, person, person_in
from memekin.platforms.discord.moderators import ModeratorCheck
from memekin.platforms.discord.pictures import pictures_given

IN_A_ROW = 5
LONGEST_ID, LONGEST_LABEL, LONGEST_QUESTION = 100, 80, 45
LONGEST_ANSWER = 2000
_Kind = discord.ComponentType
MOST_COMMANDS = 100
_NAME = re.compile(r"[-\w]{1,32}")
_SERVERS, _BOTS_DMS = 0, 1
WHOM = translatable("Whom")
_MEMBER = {
    "type": discord.AppCommandOptionType.user.value,
    "name": "member",
    "required": True,
}
_Option = discord.AppCommandOptionType
_PICTURE = {"type": _Option.attachment.value, "name": "picture"}
A_PICTURE = translatable("A picture")
_FROM_A_BUTTON = (discord.InteractionType.component, discord.InteractionType.modal_submit)
EPHEMERAL = 64
MAX_CHOICES = 25
REGISTER_AGAIN_SECONDS = 600
RESPONSE_SECONDS, LOOK_UP_SECONDS = 3, 1
BUSY = translatable("Too busy just now. Try again in a minute.")
NOT_ADMITTED = translatable("You cannot use that here.")
OUTDATED = translatable("That no longer works. Pick a command from the slash menu.")
COMMANDS = "/applications/{application_id}/commands"
_CALLBACK = "/interactions/{webhook_id}/{webhook_token}/callback"
_Response = discord.InteractionResponseType

log = logging.getLogger(__name__)


def rows_of(buttons: Sequence[Button]) -> list[Json]:
    """They need no state: each one's id is its question, if it has one, then its command."""
    # Discord refuses a message in which two buttons have one id.
    by_id = {_id_of(button): button for button in buttons}
    shown = [
        {
            "type": _Kind.button.value,
            "style": discord.ButtonStyle.secondary.value,
            "label": _clipped(button.label, LONGEST_LABEL),
            "custom_id": id_,
        }
        for id_, button in by_id.items()
    ]
    return [
        {"type": _Kind.action_row.value, "components": shown[first : first + IN_A_ROW]}
        for first in range(0, len(shown), IN_A_ROW)
    ]


def button_in(data: Json) -> Button:
    """The button that was pressed, or whose form was sent. Its label is not known."""
    asks, slash, command = data.get("custom_id", "").partition("/")
    return Button("", slash + command, asks)


def form_for(button: Button) -> Json:
    box = {
        "type": _Kind.text_input.value,
        "custom_id": "answer",
        "style": discord.TextStyle.paragraph.value,
        "max_length": LONGEST_ANSWER,
    }
    return {
        "custom_id": button.command,
        "title": _clipped(button.command[1:].partition(" ")[0].capitalize(), LONGEST_QUESTION),
        "components": [{"type": _Kind.label.value, "label": button.asks, "component": box}],
    }


def answer_in(data: Json) -> str:
    """What was written in a form, or nothing for a mere press."""
    return "".join(field["component"]["value"] for field in data.get("components", ())).strip()


def _id_of(button: Button) -> str:
    room = min(LONGEST_QUESTION, LONGEST_ID - len(button.command))
    return _clipped(button.asks.replace("/", "\N{DIVISION SLASH}"), room) + button.command


def _clipped(text: str, limit: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= limit else text[: limit - 1] + "…"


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
    keys = ("type", "name", "description", "required", "autocomplete", "description_localizations")
    return {
        (command["type"], command["name"]): (
            command.get("description") or "",
            command.get("name_localizations") or None,
            command.get("description_localizations") or None,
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
        **_described((spec.argument or "").capitalize()),
        "autocomplete": spec.argument == "character",
    }
    yield {
        "type": discord.AppCommandType.chat_input.value,
        "name": spec.name.lower(),
        **_described(spec.description.strip() or spec.name),
        "options": [_MEMBER | _described(WHOM)] * spec.names_a_member
        + [argument] * bool(spec.argument)
        + [_PICTURE | _described(A_PICTURE)] * spec.takes_a_picture,
    }
    if label := label_of(spec):
        yield {"type": discord.AppCommandType.message.value, "name": label} | _localised(
            "name", label, 32
        )


def _described(line: str) -> Json:
    return {"description": line[:100]} | _localised("description", line, 100)


def _localised(key: str, line: str, longest: int) -> Json:
    """Each member's client shows the one for its own language."""
    catalogues = in_use()
    found = (
        (it.value, catalogues.find(line, language_of_locale(it.value))) for it in discord.Locale
    )
    lines = {locale: _clipped(text, longest) for locale, text in found if text}
    return {f"{key}_localizations": lines} if lines else {}


def _audience(spec: CommandSpec, *, hides: bool) -> Json:
    needed = discord.Permissions(manage_messages=True).value
    return {
        "contexts": [_SERVERS] if spec.for_moderators else [_SERVERS, _BOTS_DMS],
        "integration_types": [0],  # installed in a server, not on a person's account
        "default_member_permissions": needed if spec.for_moderators and hides else None,
    }


class InteractionReader:
    def __init__(
        self, client: DiscordClient, reader: MessageReader, moderators: ModeratorCheck
    ) -> None:
        self._client = client
        self._reader = reader
        self._moderators = moderators
        self._by_label: dict[str, str] = {}
        self._public: set[str] = set()

    def expect(self, specs: Sequence[CommandSpec]) -> None:
        self._by_label = {label_of(spec): spec.name for spec in specs if spec.on_a_message}
        self._public = {f"/{spec.name}" for spec in specs if spec.public}

    def message(self, interaction: discord.Interaction, room: Room) -> Message:
        """Its text is empty if the interaction gives no command, or none yet."""
        text = self._text(interaction)
        is_public = text.partition(" ")[0] in self._public
        is_direct = room.visibility is Visibility.DIRECT
        message = Message(
            id=namespaced(interaction.id),
            account=self._client.account,
            room=room,
            author=person(interaction.user),
            text=text,
            at=interaction.created_at,
            addressing=Addressing.DIRECT if is_direct else Addressing.MENTION,
            ref=WebhookKey(interaction.application_id, interaction.token, is_public).ref,
            discreet=not is_public,
            from_a_menu=True,
            pictures=pictures_given(interaction),
            by_moderator=self._moderators.gave(interaction),
            member=_member(data_of(interaction)),
            locale=interaction.locale.value,
        )
        quoted = interaction.message or self._target(interaction)
        return replace(message, quote=self._reader.as_quote(quoted)) if quoted else message

    def _text(self, interaction: discord.Interaction) -> str:
        data = data_of(interaction)
        if interaction.type in _FROM_A_BUTTON:
            button = button_in(data)
            return "" if button.asks else f"{button.command} {answer_in(data)}".strip()
        if interaction.type is not discord.InteractionType.application_command:
            return ""
        name = self._by_label.get(data["name"]) if "target_id" in data else data["name"]
        return f"/{name} {argument_in(data)}".strip() if name else ""

    def _target(self, interaction: discord.Interaction) -> discord.Message | None:
        """The message from whose own menu a command was given."""
        data = data_of(interaction)
        if (found := _resolved(data, "messages", data.get("target_id"))) is None:
            return None
        channel = self._client.get_partial_messageable(
            interaction.channel_id or 0, guild_id=interaction.guild_id
        )
        return discord.Message(state=interaction._state, channel=channel, data=found)  # type: ignore[arg-type]


def data_of(interaction: discord.Interaction) -> Json:
    return cast(Json, interaction.data or {})


def argument_in(data: Json) -> str:
    return " ".join(_values(data, _Option.string)).strip()


def _member(data: Json) -> Person | None:
    id_ = next(iter(_values(data, _Option.user)), None)
    if (user := _resolved(data, "users", id_)) is None:
        return None
    return person_in(user, (_resolved(data, "members", id_) or {}).get("nick"))


def _values(data: Json, kind: _Option) -> list[str]:
    options = data.get("options") or ()
    return [str(option.get("value", "")) for option in options if option["type"] == kind.value]


def _resolved(data: Json, kind: str, id_: str | None) -> Json | None:
    found: Json | None = data.get("resolved", {}).get(kind, {}).get(id_)
    return found


class SlashCommands:
    """Registers commands, and gives the first response, which is due within three seconds."""

    def __init__(
        self, client: DiscordClient, account_cast: AccountCast, clock: Clock, *, hides: bool
    ) -> None:
        self._client = client
        self._account_cast = account_cast
        self._clock = clock
        self._hides = hides
        self._registered: list[Json] | None = None

    async def register(self, specs: Sequence[CommandSpec]) -> None:
        """Make Discord's menu match, or warn. Changes are rationed, so this looks first."""
        menu = menu_of(specs, hides=self._hides)
        if menu == self._registered:
            return
        application = self._client.application_id or 0
        try:
            listed = await self._client.call(
                "GET", COMMANDS, query={"with_localizations": "true"}, application_id=application
            )
            if essentials(listed) != essentials(menu):
                await self._client.call("PUT", COMMANDS, menu, application_id=application)
        except (RetryLater, RequestRefused) as error:
            log.warning("The slash commands are not registered yet. %s", error)
        else:
            self._registered = menu

    async def register_later(self, specs: Sequence[CommandSpec]) -> None:
        """Keep trying until the menu is registered."""
        while self._registered is None:
            await self._clock.sleep(REGISTER_AGAIN_SECONDS)
            await self.register(specs)

    async def defer(self, interaction: discord.Interaction, *, discreet: bool) -> bool:
        """Promise an answer. False if the member has been told that the command failed."""
        kind = _Response.deferred_channel_message
        return await self._respond(interaction, kind, {"flags": EPHEMERAL * discreet})

    async def refuse(self, interaction: discord.Interaction, words: str) -> None:
        """Tell its author alone."""
        with speaking(language_of_locale(interaction.locale.value)):
            notice = {"content": tr(words), "flags": EPHEMERAL}
        await self._respond(interaction, _Response.channel_message, notice)

    async def complete(
        self, interaction: discord.Interaction, host: Host, room: Room, *, is_admitted: bool
    ) -> None:
        """If the store is slow, the community's own characters are left out."""
        own: Sequence[Persona] = ()
        with suppress(StoreUnavailable, TimeoutError):
            own = await asyncio.wait_for(host.own_characters(room), LOOK_UP_SECONDS)
        typed = argument_in(data_of(interaction)).casefold()
        choices = [
            {"name": persona.name[:100], "value": persona.id[:100]}
            for persona in (*own, *self._account_cast.cast)
            if typed in persona.name.casefold() or typed in persona.id.partition("~")[0].casefold()
        ]
        answer = {"choices": choices[:MAX_CHOICES] if is_admitted else []}
        await self._respond(interaction, _Response.autocomplete_result, answer)

    async def ask(self, interaction: discord.Interaction) -> bool:
        """Open the form of a button that has a question. False for anything else."""
        button = button_in(data_of(interaction))
        if is_a_question := bool(button.asks and button.command):
            await self._respond(interaction, _Response.modal, form_for(button))
        return is_a_question

    async def _respond(self, interaction: discord.Interaction, kind: _Response, data: Json) -> bool:
        """False only if the response surely did not count."""
        body = {"type": kind.value, "data": data}
        try:
            async with asyncio.timeout(RESPONSE_SECONDS):
                await self._client.call(
                    "POST",
                    _CALLBACK,
                    body,
                    webhook_id=interaction.id,
                    webhook_token=interaction.token,
                )
        except (RequestRefused, NeedsOwner) as error:
            log.info("A slash command could not be acknowledged. %s", error)
            return False
        except (RetryLater, TimeoutError):
            log.info("A slash command may not have been acknowledged in time")
        return True
