"""Which commands there are, and how one is recognised."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from memekin.characters import Character
from memekin.core.messages import Addressing, Attachment, Button, Message
from memekin.core.platform import CommandSpec, Platform

_moderators = partial(CommandSpec, for_moderators=True)

MENU = (
    CommandSpec("talk", "Choose who answers you", "character"),
    CommandSpec("cast", "Meet the characters"),
    CommandSpec("mood", "See how the characters feel", "character"),
    CommandSpec("retry", "Get another answer to your last message"),
    CommandSpec("reset", "Start the conversation afresh"),
    CommandSpec("why", "Why the last message got a reply, or none", on_a_message="Why?"),
    CommandSpec("memory", "See what the characters know about you"),
    CommandSpec("correct", "Put something right, such as: I live in Oslo", "text"),
    CommandSpec("forget", "Erase what you said with these words in it, or: all", "text"),
    CommandSpec("export", "Get a copy of your data"),
    CommandSpec("optout", "Stop being remembered"),
    CommandSpec("optin", "Be remembered again"),
    CommandSpec("share", "Let your DMs be recalled when you talk in groups: on or off", "setting"),
    CommandSpec("link", "Join your accounts on different platforms", "code"),
    CommandSpec("unlink", "Part this account from your others"),
    CommandSpec("privacy", "What is kept, and who can hear it"),
    CommandSpec("help", "How to talk to the characters"),
    _moderators("setup", "Choose this room's mode and cast", "settings"),
    _moderators("hush", "Quiet the cast: 30m, 2h, 1d or off, and maybe: server", "time"),
    _moderators("ignore", "Ignore a member: 30m, 2h, 1d or off", "time", names_a_member=True),
    _moderators("delete", "Delete and forget a reply", on_a_message="Delete and forget"),
    _moderators("purge", "Erase what a member taught here", "confirm", names_a_member=True),
    _moderators("schedule", "Post here regularly, such as: daily 09:00", "when"),
    _moderators("approve", "Send a draft", "draft", listed=False),
    _moderators("reject", "Drop a draft", "draft", listed=False),
    _moderators("edit", "Reword a draft", "draft", listed=False),
    _moderators("redo", "Have a draft written again", "draft", listed=False),
)
FOR_MODERATORS = frozenset(spec.name for spec in MENU if spec.for_moderators)
ONLY_LOOK = frozenset({"cast", "mood", "memory", "export", "privacy", "help", "why"})

_COMMAND = re.compile(r"/([\w@]+)(?:\s+(.*))?", re.DOTALL | re.ASCII)


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    argument: str = ""

    @property
    def is_ours(self) -> bool:
        return any(spec.name == self.name for spec in MENU)

    @property
    def changes_things(self) -> bool:
        return self.name not in ONLY_LOOK


def parse_command(text: str) -> Command | None:
    """The command that a text is, even one meant for another bot."""
    match = _COMMAND.fullmatch(text.strip())
    if not match:
        return None
    name, argument = match[1].lower(), match[2] or ""
    if name == "start":
        # Telegram sends it when a DM is opened, with a link's payload. Anyone can craft a link.
        return Command(argument if argument in ONLY_LOOK else "help")
    return Command(name, argument)


@dataclass(frozen=True, slots=True)
class Request:
    command: Command
    message: Message
    order: int
    """The tick at which it arrived."""
    present: Sequence[Character]
    """The characters on the account that was asked."""
    platform: Platform | None = None

    @property
    def person(self) -> str:
        return self.message.author.id

    @property
    def argument(self) -> str:
        return self.command.argument.strip()

    @property
    def is_private(self) -> bool:
        return self.message.discreet or self.message.addressing is Addressing.DIRECT


@dataclass(frozen=True, slots=True)
class Response:
    text: str
    file: Attachment | None = None
    buttons: tuple[Button, ...] = ()


Handler: TypeAlias = Callable[[Request], Awaitable[str | Response]]
