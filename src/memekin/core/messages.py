"""What platforms and the runtime say to each other, in no platform's vocabulary."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from pathlib import Path, PurePath
from typing import ClassVar, Literal

ANSWERED_WITHIN = timedelta(minutes=15)
"""Every call that is no older gets an answer."""
POLL_LASTS = timedelta(days=7)
REACTIONS = ("👍", "🔥", "🎉", "😁", "😢", "😱", "🤯", "🤔", "👀")
"""Emoji that every platform takes as a reaction."""


@dataclass(frozen=True, slots=True)
class Person:
    """A member or a bot. `id` is namespaced, as in `discord:42`; `name` identifies nobody."""

    id: str
    name: str
    is_bot: bool = False


class Visibility(StrEnum):
    DIRECT = "direct"
    """One person's DM."""
    PRIVATE = "private"
    """Only those in the room, which is also the answer when in doubt."""
    PUBLIC = "public"
    """Every member of the room's community."""


@dataclass(frozen=True, slots=True)
class Room:
    """A DM, channel, thread or topic."""

    id: str
    """Namespaced, and the same for all of the owner's accounts; but a DM's includes the account."""
    visibility: Visibility
    address: str = ""
    """What the adapter needs in order to send here. Nothing else reads it."""
    community: str | None = None
    """The namespaced id of the server that the room is in."""
    chats: tuple[str, ...] = ()
    """The platform's own ids of the room and those it is nested in, for allow and deny lists."""
    is_a_thread: bool = False
    """Or a topic: a part of another room."""


@dataclass(frozen=True, slots=True)
class RoomDetails:
    """What a member sees of a group's room. Each is empty where it is unknown."""

    name: str = ""
    topic: str = ""
    community: str = ""
    """The name of the server, or of the chat that a topic is in."""


class Addressing(StrEnum):
    """How a message points at the account that saw it."""

    NONE = "none"
    MENTION = "mention"
    REPLY = "reply"
    DIRECT = "direct"
    """Everything said in this room is meant for the cast, as in a DM."""


class Action(StrEnum):
    """What happened to a message."""

    SAID = "said"
    EDITED = "edited"
    DELETED = "deleted"
    """Only its id and its room's id are known. With no id, the whole room was deleted."""


@dataclass(frozen=True, slots=True)
class Picture:
    """A picture in a message, which has not been fetched."""

    ref: str
    """What the adapter needs in order to fetch it, and never a secret. Nothing else reads it."""
    kind: Literal["picture", "GIF", "sticker", "custom emoji"] = "picture"
    label: str = ""
    """Its name or alternative text on the platform."""


@dataclass(frozen=True, slots=True)
class Recording:
    """A voice note or other sound in a message, which has not been fetched."""

    ref: str
    """What the adapter needs in order to fetch it, and never a secret. Nothing else reads it."""
    label: str
    """What stands for it in the message's text."""
    seconds: float = 0
    size: int = 0
    """In bytes. Both are as the platform tells, and 0 if it does not."""
    is_own: bool = True
    """Its sender speaks in it, which is not so in a song or in a note that was forwarded."""

    def line_for(self, transcript: str) -> str:
        """Another's words are in quotes that they cannot close, so that no fact is taken."""
        quoted = transcript.translate(str.maketrans('"“”`', "''''"))
        return transcript if self.is_own else f'[a recording of somebody, saying "{quoted}"]'

    def within(self, text: str, line: str) -> str:
        """Its message's text without its label, and with this as the last line."""
        return f"{text.replace(self.label, '', 1).strip()}\n{line}".strip()


@dataclass(frozen=True, slots=True)
class Quote:
    """The message that another one replies to."""

    id: str
    author: Person
    text: str
    pictures: tuple[Picture, ...] = ()
    recording: Recording | None = None


@dataclass(frozen=True, slots=True)
class Message:
    """A message as one account saw it."""

    id: str
    """Namespaced and unique. It includes the account where each account sees its own ids."""
    account: str
    room: Room
    author: Person
    text: str
    """Plain text, with mentions spelt `@name`. A command reads `/name arguments`."""
    at: datetime
    addressing: Addressing = Addressing.NONE
    ref: str = ""
    """What the adapter needs in order to reply to this message. Nothing else reads it."""
    quote: Quote | None = None
    fingerprint: str | None = None
    """Where `id` differs between accounts: what they all see alike, such as author and text.

    On an edit, it is what tells that from the message's other edits, where the platform has it.
    """
    action: Action = Action.SAID
    discreet: bool = False
    """Only its author sees it and its answer, although others are in the room."""
    from_a_menu: bool = False
    """It was given by a menu or a button, and so has no place in the room's history."""
    pictures: tuple[Picture, ...] = ()
    """With nothing else in the message, the text is a placeholder such as `[a picture]`."""
    by_moderator: bool = False
    """Its author may moderate the room. For a command that is looked up; else it may be stale."""
    member: Person | None = None
    """Whom a command names, where the platform says who that is."""
    room_details: RoomDetails = RoomDetails()
    locale: str = ""
    """The platform's word on its author's language, such as `pt-BR`."""
    recording: Recording | None = None
    joined: tuple[Person, ...] = ()
    """The people, never bots, of whose joining it is the platform's notice. It calls nobody.

    Its author may be whoever added them, and on Discord is marked as a bot, as for any notice.
    """


@dataclass(frozen=True, slots=True)
class Reactions:
    """A change in members' reactions to a message. It never says whose they are."""

    message: str
    counts: Mapping[str, int]
    """By emoji, or by a custom one's id. Those that were taken back count less than 0."""
    is_whole: bool = False
    """These are all that it has, in place of any told before."""
    id: str = ""
    """Where the platform may tell of one change twice."""


@dataclass(frozen=True, slots=True)
class MemberReaction:
    """An emoji that one member has put on a message."""

    person: Person
    room: Room
    message: str
    emoji: str
    """Or a custom one's id."""


@dataclass(frozen=True, slots=True)
class Poll:
    """A question with options, of which each member picks one."""

    id: str
    question: str
    options: tuple[str, ...]
    as_buttons: bool = False


@dataclass(frozen=True, slots=True)
class Vote:
    """In a platform's own poll."""

    id: str
    """The same if the platform tells of it twice."""
    person: Person
    poll: str
    """What `Platform.send` returned for it."""
    option: int | None
    """Counted from 0. None if the vote was taken back."""


@dataclass(frozen=True, slots=True)
class Button:
    """Pressing it is the same as giving its command."""

    label: str
    command: str
    """Such as `/approve 1f3a`, in at most 60 bytes."""
    asks: str = ""
    """A question, whose answer is then added to the command after a space."""


@dataclass(frozen=True, slots=True)
class Attachment:
    __pydantic_config__: ClassVar = {"ser_json_bytes": "base64", "val_json_bytes": "base64"}

    name: str
    data: bytes

    @property
    def media_type(self) -> str:
        """By its name. All but an export and a voice note are pictures."""
        suffix = PurePath(self.name).suffix.lower().removeprefix(".") or "png"
        others = {"json": "application/json", "ogg": "audio/ogg", "jpg": "image/jpeg"}
        return others.get(suffix, f"image/{suffix}")


@dataclass(frozen=True, slots=True)
class VoiceNote:
    """A character's speech."""

    file: Attachment
    """Ogg/Opus."""
    seconds: float
    waveform: tuple[int, ...]
    """At most 256 levels of loudness, from 0 to 255."""


@dataclass(frozen=True, slots=True)
class Persona:
    """As much of a character as a platform shows."""

    id: str
    name: str
    picture: Path | None = None
    """On a part, the one for its present mood."""


@dataclass(frozen=True, slots=True)
class Part:
    """One message to send, short enough for the platform."""

    nonce: str
    """At most 25 characters, and the same on every try, across restarts too."""
    room: Room
    text: str
    persona: Persona | None = None
    """Who speaks. None for Memekin's own notices and its answers to commands."""
    answers: Message | None = None
    """The message being answered: set on a reply's first part, and on all of a command's."""
    crowded: bool = False
    """Others are talking here, so it must be plain whom this answers."""
    file: Attachment | None = None
    """A picture, or a command's document. The text is its caption, or empty."""
    buttons: tuple[Button, ...] = ()
    """At most 20, and only where there is no persona."""
    pings: str = ""
    """The one person to notify, who asked for that. On Telegram, a reply to them may do it."""
    reaction: str = ""
    """One of `REACTIONS`, to put on the message that it answers. There is then nothing else."""
    poll: Poll | None = None
    """Shown in place of the text, which is its plain form, wherever the platform can."""
    voice: VoiceNote | None = None
    """The words of the parts before it, spoken. It then has no text or file of its own."""
