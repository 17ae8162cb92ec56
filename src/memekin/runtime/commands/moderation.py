"""Commands by which moderators keep order in a room. Who asks is checked before."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from memekin.characters import Cast
from memekin.core.clock import Clock
from memekin.core.messages import Button, Person, Room, Visibility
from memekin.core.platform import platform_of
from memekin.core.text import plain_name, translatable
from memekin.emotion.mood import MoodStore
from memekin.languages import tr, trn
from memekin.languages.phrases import span_of
from memekin.memory.memory import Memory
from memekin.memory.turns import TURNS
from memekin.runtime.accounts import Account
from memekin.runtime.commands.command import CommandAnswer, CommandRequest, Handler
from memekin.runtime.commands.setup import SetupCommand
from memekin.runtime.commands.why import WhyCommand, last_sent, quoted_sent
from memekin.runtime.privacy.purging import MemberPurge
from memekin.runtime.privacy.retracting import ReplyDeleter
from memekin.runtime.records.events import KEPT_FOR
from memekin.runtime.records.exchanges import Sent
from memekin.runtime.records.room_settings import MOST_IGNORED, Mute, RoomSettingsStore
from memekin.schedule.english import UNITS, duration_in
from memekin.store import IndexKeys, Store, Table

LONGEST_MUTE = timedelta(days=30)
HUSH_FOR, IGNORE_FOR = timedelta(hours=1), timedelta(days=1)
SKEW = timedelta(hours=1)
"""A spell that is lifted must be over even if the platform's clock is ahead of ours."""
EVERYWHERE = frozenset({"server", "chat", "group", "all", "everywhere"})


def span_in(words: Sequence[str], default: timedelta) -> timedelta | None:
    """`2h`, `1h30m` or `for 2 hours`; zero for `off`; None if it is unclear or too long."""
    text = " ".join(word for word in words if word != "for")
    if text in ("", "on", "off"):
        return timedelta() if text == "off" else default
    span = timedelta(minutes=round((duration_in(text) or timedelta()) / UNITS["minute"]))
    return span if timedelta() < span <= LONGEST_MUTE else None


def span_in_words(span: timedelta) -> str:
    unit = next(unit for unit, length in UNITS.items() if not span % length)
    return span_of(span // UNITS[unit], unit)


@dataclass(frozen=True, slots=True)
class NamedMember:
    """Whom a command is about, and the rest of its words in lower case."""

    member: Person | None
    words: tuple[str, ...]
    by_quote: bool = False


def member_named_in(request: CommandRequest) -> NamedMember:
    """An id, as a button gives it; else whom the platform names; else the author of the quote."""
    message, text = request.message, request.argument
    if message.member:
        text = text.replace(f"@{message.member.name}", " ", 1)
    platform = platform_of(request.person)
    given = text.lower().split()
    ids = [w for w in given if re.fullmatch(rf"{re.escape(platform)}:[\w#-]{{1,32}}", w, re.ASCII)]
    words = tuple(word for word in given if word not in ids[:1] and not word.startswith("@"))
    if ids:
        return NamedMember(Person(ids[0], ""), words)
    # A name that the platform could not place must not fall on whoever happens to be quoted.
    if message.member or not message.quote or len(words) < len(given):
        return NamedMember(message.member, words)
    return NamedMember(message.quote.author, words, by_quote=True)


@dataclass(frozen=True, slots=True)
class _CommandTarget:
    """What a command found before it erased it. Repeated after a crash, it must not look again."""

    command: str
    expires: datetime
    sent: Sent | None = None
    count: int = 0


COMMAND_TARGETS = Table(
    "findings", _CommandTarget, lambda f: IndexKeys(f.command, expires=f.expires)
)


@dataclass(frozen=True, slots=True, kw_only=True)
class ModeratorCommands:
    accounts: Mapping[str, Account]
    cast: Cast
    clock: Clock
    memory: Memory
    moods: MoodStore
    deleter: ReplyDeleter
    room_settings: RoomSettingsStore
    store: Store

    @property
    def handlers(self) -> Mapping[str, Handler]:
        return {
            "setup": SetupCommand(self.accounts, self.cast, self.room_settings).setup,
            "hush": self._hush,
            "ignore": self._ignore,
            "delete": self._delete,
            "purge": self._purge,
            "why": WhyCommand(self.accounts, self.cast, self.store).why,
            "reset": self._reset,
        }

    async def _hush(self, request: CommandRequest) -> str | CommandAnswer:
        room, words = request.message.room, request.argument.lower().split()
        everywhere = not EVERYWHERE.isdisjoint(words)
        span = span_in([word for word in words if word not in EVERYWHERE], HUSH_FOR)
        if span is None:
            return _how_long() + " " + tr("For every room: /hush 2h server")
        await self.room_settings.hush(room, _mute(request, span), everywhere=everywhere)
        if not span:
            return await self._after_a_hush(room)
        line = (
            _in_whole(
                room,
                translatable("Hushed in this whole server for {span}."),
                translatable("Hushed in this whole chat for {span}."),
            )
            if everywhere
            else translatable("Hushed here for {span}.")
        )
        undo = Button(tr("Undo"), "/hush off" + " server" * everywhere)
        return CommandAnswer(tr(line, span=span_in_words(span)), buttons=(undo,))

    async def _after_a_hush(self, room: Room) -> str | CommandAnswer:
        if await self.room_settings.hushed_everywhere(room):
            lift = Button(tr("End that too"), "/hush off server")
            text = (
                tr("The whole server is still hushed.")
                if room.community
                else tr("The whole chat is still hushed.")
            )
            return CommandAnswer(text, buttons=(lift,))
        if (await self.room_settings.of(room)).hushed:
            return tr(
                "Still hushed. Send /hush off here, or in the channel or chat that this is in."
            )
        return tr("The hush is over.")

    async def _ignore(self, request: CommandRequest) -> str | CommandAnswer:
        room, naming = request.message.room, member_named_in(request)
        if (member := naming.member) is None or await self._is_ours(naming, request):
            return _whom(request, naming)
        if (span := span_in(naming.words, IGNORE_FOR)) is None:
            return _how_long()
        name = _name(member.name or await self._name_in(room, member))
        listed = await self.room_settings.ignore(room, member.id, _mute(request, span))
        if not span:
            return tr("The characters hear {name} again.", name=name)
        if not listed:
            return tr(
                _in_whole(
                    room,
                    translatable(
                        "{most} members are ignored already, which is the most for one server."
                    ),
                    translatable(
                        "{most} members are ignored already, which is the most for one chat."
                    ),
                ),
                most=MOST_IGNORED,
            )
        line = _in_whole(
            room,
            translatable("The characters ignore {name} in this server for {span}."),
            translatable("The characters ignore {name} in this chat for {span}."),
        )
        text = tr(line, name=name, span=span_in_words(span))
        return CommandAnswer(text, buttons=(Button(tr("Undo"), f"/ignore {member.id} off"),))

    async def _name_in(self, room: Room, member: Person) -> str:
        """Only as they were called in this server or chat: an id may be anybody's."""
        purging = MemberPurge(self.store, self.memory, self.moods)
        _, name = await purging.survey(await purging.scope_of(member.id, room, self.clock.tick()))
        return name

    async def _reset(self, request: CommandRequest) -> str:
        message = request.message
        if not (message.by_moderator or message.room.visibility is Visibility.DIRECT):
            return tr("In a group, only its moderators may do that. It works in your own DM.")
        place = await self.memory.rooms.place(message.room, request.person)
        # What was said before the command may have been answered, and so ordered, after it came.
        last = await self.store.newest(TURNS, ("room", place.room), limit=1)
        await self.room_settings.reset(
            message.room, max([request.order, *(turn.order for turn in last)])
        )
        return tr("A fresh start: the recent talk here is set aside. Long-term memory stays.")

    async def _delete(self, request: CommandRequest) -> str:
        message = request.message
        found = await (quoted_sent if message.quote else last_sent)(self.store, request)
        if (sent := (await self._first_found(request, sent=found)).sent) is None:
            return tr("There is no character's message to delete. Reply to one with /delete.")
        deleted = await self.deleter.retract_sent(sent, message.room, self.accounts)
        if deleted:
            return tr("Deleted and forgotten.")
        return tr("Forgotten, but the bot could not delete the message. Please delete it by hand.")

    async def _purge(self, request: CommandRequest) -> str | CommandAnswer:
        room, naming = request.message.room, member_named_in(request)
        if (member := naming.member) is None or await self._is_ours(naming, request):
            return _whom(request, naming)
        purging = MemberPurge(self.store, self.memory, self.moods)
        scope = await purging.scope_of(member.id, room, request.order)
        keys, known_as = await purging.survey(scope)
        name = _name(member.name or known_as)
        if naming.words != ("confirm",):
            text = _purge_question(room, name, len(keys))
            return CommandAnswer(
                text, buttons=(Button(tr("Erase"), f"/purge {member.id} confirm"),)
            )
        count = (await self._first_found(request, count=len(keys))).count
        await purging.purge(scope)
        return _purge_report(room, name, count)

    async def _is_ours(self, naming: NamedMember, request: CommandRequest) -> bool:
        """A character may also speak through something that is no account, such as a webhook."""
        if naming.member and naming.member.id in self.accounts:
            return True
        return naming.by_quote and await quoted_sent(self.store, request) is not None

    async def _first_found(
        self, request: CommandRequest, *, sent: Sent | None = None, count: int = 0
    ) -> _CommandTarget:
        found = _CommandTarget(request.message.id, self.clock.now() + KEPT_FOR, sent, count)
        return await self.store.update(COMMAND_TARGETS, found.command, lambda first: first or found)


def _mute(request: CommandRequest, span: timedelta) -> Mute:
    return Mute(request.message.at + span if span else request.message.at - SKEW, request.order)


def _whom(request: CommandRequest, naming: NamedMember) -> str:
    if naming.member:
        return tr("That is one of the cast. /hush quiets them, and /delete takes a reply back.")
    return tr(
        "Say whom: reply to one of their messages with /{command}.", command=request.command.name
    )


def _how_long() -> str:
    return tr("Say for how long: 30m, 2h or 1d (at most {days}d), or off.", days=LONGEST_MUTE.days)


def _name(name: str) -> str:
    return plain_name(name, tr("that member"))


def _in_whole(room: Room, server: str, chat: str) -> str:
    return server if room.community else chat


def _purge_question(room: Room, name: str, count: int) -> str:
    if room.community:
        question = trn(
            "Erase {count} message from {name} in this server from memory, with all that the "
            "characters learnt from them?",
            "Erase {count} messages from {name} in this server from memory, with all that the "
            "characters learnt from them?",
            count,
            name=name,
        )
    else:
        question = trn(
            "Erase {count} message from {name} in this chat from memory, with all that the "
            "characters learnt from them?",
            "Erase {count} messages from {name} in this chat from memory, with all that the "
            "characters learnt from them?",
            count,
            name=name,
        )
    return question + " " + tr("It cannot be undone.")


def _purge_report(room: Room, name: str, count: int) -> str:
    if room.community:
        return trn(
            "Erased {count} message from {name} in this server, and all that came of them.",
            "Erased {count} messages from {name} in this server, and all that came of them.",
            count,
            name=name,
        )
    return trn(
        "Erased {count} message from {name} in this chat, and all that came of them.",
        "Erased {count} messages from {name} in this chat, and all that came of them.",
        count,
        name=name,
    )
