"""What members can ask of Memekin itself. No command calls the model."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from memekin.characters import Cast, Character
from memekin.core.messages import Addressing, Message
from memekin.core.platform import CommandSpec
from memekin.runtime.partners import Partners

MENU = (
    CommandSpec("talk", "Choose who answers you", "character"),
    CommandSpec("cast", "Meet the characters"),
    CommandSpec("help", "How to talk to the characters"),
)
SYNONYMS = {"start": "help"}
"""Telegram sends /start when somebody first opens a DM."""

_COMMAND = re.compile(r"/([\w@]+)(?:\s+(.*))?", re.DOTALL | re.ASCII)


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    argument: str

    @property
    def is_ours(self) -> bool:
        return any(spec.name == self.name for spec in MENU)


def parse_command(text: str) -> Command | None:
    """The command that a text is, even one meant for another bot."""
    if match := _COMMAND.fullmatch(text.strip()):
        name = match[1].lower()
        return Command(SYNONYMS.get(name, name), match[2] or "")
    return None


@dataclass(frozen=True, slots=True)
class Request:
    argument: str
    message: Message
    present: Sequence[Character]
    """The characters on the account that was asked."""


class Commands:
    def __init__(self, cast: Cast, partners: Partners) -> None:
        self._cast = cast
        self._partners = partners

    async def answer(self, command: Command, message: Message, present: Sequence[str]) -> str:
        handlers: dict[str, Callable[[Request], Awaitable[str]]] = {
            "talk": self._talk,
            "cast": self._list,
            "help": self._help,
        }
        characters = [self._cast[id_] for id_ in present]
        return await handlers[command.name](Request(command.argument, message, characters))

    async def _talk(self, request: Request) -> str:
        character = self._cast.find(request.argument)
        if character is None or character not in request.present:
            choices = ", ".join(f"/talk {each.id}" for each in request.present)
            return f"Choose one of the characters here: {choices}"
        await self._partners.choose(request.message, character.id)
        direct = request.message.addressing is Addressing.DIRECT
        return f"{character.name} answers you here from now on" + (
            "." if direct else ", when you mention this bot."
        )

    async def _list(self, request: Request) -> str:
        return "\n".join(" · ".join((each.name, *each.bio[:1])) for each in request.present)

    async def _help(self, request: Request) -> str:
        names = ", ".join(each.name for each in request.present)
        example = f'"{request.present[-1].name}, hi"'
        if request.message.addressing is not Addressing.DIRECT:
            how = f"Speak to one by name ({example}), mention this bot, or reply to a message."
        elif len(request.present) > 1:
            how = f"Just write. To switch, speak to another by name ({example})."
        else:
            how = "Just write."
        menu = (f"/{spec.name} · {spec.description}" for spec in MENU)
        return "\n".join((f"AI characters live here: {names}. {how}", *menu))
