"""Importing a file of any kind that is known, for the command line or any other caller."""

import asyncio
import re
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AbstractContextManager, AsyncExitStack, closing, nullcontext
from dataclasses import dataclass, replace
from datetime import timedelta
from importlib import import_module
from pathlib import Path
from typing import TypeAlias
from zoneinfo import ZoneInfo

from memekin.app import App
from memekin.chatlogs.files import ExportFile, ExportFormat, sources_in
from memekin.chatlogs.lines import CutShort, DateOrder, LeftOut, Line, ReaderOptions
from memekin.chatlogs.placing import Placement, Placing
from memekin.chatlogs.report import ImportReport
from memekin.core.clock import day_of, microseconds
from memekin.core.errors import MemekinError
from memekin.core.messages import Person
from memekin.core.text import counted
from memekin.memory.audience import direct
from memekin.memory.imports import SortedTurns, TurnImport, room_id
from memekin.memory.memory import BATCH_TURNS
from memekin.memory.turns import TURNS, StoredTurn, turn_key
from memekin.runtime.accounts import Account
from memekin.safety.serious import in_distress

MOST_EMBEDDED_AT_ONCE = 1_000
"""A larger export gets its vectors in the background."""
MOST_SUMMARISED = 200
"""An export's newest lines. The rest never cost a call to a model."""
_COMMAND = re.compile(r"(?:@\S+\s+)?/\w+(?:@\w+)?(?:\s|$)")

Progress: TypeAlias = Callable[[str, int | None], AbstractContextManager[Callable[[int], None]]]
"""Given a step's name and its total if that is known, it yields `advance(count)`."""


@dataclass(frozen=True, slots=True)
class ImportOptions:
    owner: Person
    """Who the user of a SillyTavern chat is."""
    room: str | None = None
    character: str | None = None
    chat: str | None = None
    dates: DateOrder | None = None
    even_erased: bool = False


async def import_file(
    app: App,
    path: Path,
    options: ImportOptions,
    progress: Progress = lambda label, total: nullcontext(lambda count: None),
) -> ImportReport:
    """Nothing is stored of a file with a fault, unless that is only that it is cut short.

    Raises `MemekinError`, which is `UnclearDates` if the owner must be asked.
    """
    if options.character:
        options = replace(options, character=app.project.cast.require(options.character).id)
    kind, sources = await asyncio.to_thread(sources_in, path)
    if kind is ExportFormat.TURNS:
        return await _import_turns(app, path, options, progress)
    async with AsyncExitStack() as stack:
        accounts = app.accounts()
        for account in accounts:
            stack.push_async_callback(account.platform.close)
        job = _ChatImport(app, accounts, options, stack.enter_context(closing(SortedTurns())))
        with progress("Checking", None) as advance:
            await job.read(kind, sources, advance)
        with progress("Importing", len(job.turns)) as advance:
            await job.store(advance)
    if kind is ExportFormat.WHATSAPP:
        job.report.notes.append(
            f"Its times were read as {app.project.settings.timezone}. WhatsApp gives no ids, so "
            '/forget cannot reach these lines: `memekin memory forget --person "NAME"` does.'
        )
    return job.report


async def _import_turns(
    app: App, path: Path, options: ImportOptions, progress: Progress
) -> ImportReport:
    report, hearer = ImportReport(), options.character or next(iter(app.project.cast))
    with closing(TurnImport(hearer, app.clock.tick())) as turns:
        with progress("Checking", None) as advance:
            rooms = app.memory.rooms
            await turns.read(path, options.room, lambda name: rooms.named(room_id(name)), advance)
        with progress("Importing", len(turns)) as advance:
            for batch in turns.batches(BATCH_TURNS):
                report.stored += await app.memory.record(batch)
                advance(len(batch))
        report.left_out[LeftOut.UNWANTED] = len(turns) - report.stored
    return report


class _ChatImport:
    def __init__(
        self, app: App, accounts: Sequence[Account], options: ImportOptions, turns: SortedTurns
    ) -> None:
        self.turns, self.report = turns, ImportReport()
        self._app, self._options, self._received = app, options, app.clock.tick()
        self._placing = Placing(app, accounts, options.room, options.character)
        cast = app.project.cast
        self._reader_options = ReaderOptions(
            zone=ZoneInfo(app.project.settings.timezone),
            owner=options.owner,
            accounts={account.id for account in accounts},
            characters={name.casefold(): c.id for c in cast.values() for name in (c.name, c.id)},
            character=options.character,
            chat=options.chat,
            dates=options.dates,
        )
        self._heard: dict[str, dict[tuple[str, int], list[str]]] = {}
        self._dropped: set[str] = set()
        """The keys of the owner's lines that were left out, whose answers go with them."""

    async def read(
        self, kind: ExportFormat, sources: Sequence[ExportFile], advance: Callable[[int], None]
    ) -> None:
        # A reader may need its platform's library, which is slow to load.
        reader: Callable[[ExportFile, ReaderOptions], Iterator[Line | LeftOut]]
        reader, chats = import_module(f"memekin.chatlogs.{kind}").read, set()
        for source in sources:
            count, last = 0, None
            try:
                async for line in _begun_in_a_thread(reader(source, self._reader_options)):
                    count += 1
                    if isinstance(line, LeftOut):
                        self.report.left_out[line] += 1
                    else:
                        chats.add(line.chat.source)
                        await self._add(last := line)
                    if count % BATCH_TURNS == 0:
                        advance(BATCH_TURNS)
                        await asyncio.sleep(0)
            except CutShort as cut:
                if last is None:
                    raise
                self.report.cut_short += (
                    f"{cut} The {counted(count, 'message')} before that, up to {day_of(last.at)}, "
                    "have been read. Importing the whole file will add only the rest.\n"
                )
        self.report.cut_short = self.report.cut_short.strip()
        if self._options.room is not None and len(chats) > 1:
            raise MemekinError(
                f"This export has {len(chats):,} chats, and --room would let all in one room hear "
                "them. Choose one with --chat NAME, or leave --room out."
            )
        if not chats and self.report.left_out[LeftOut.NOT_CHOSEN]:
            raise MemekinError(
                "No chat with messages has the name or id that --chat gives. "
                "Give its whole name, as the export has it."
            )

    async def store(self, advance: Callable[[int], None]) -> None:
        app, report, left = self._app, self.report, len(self.turns)
        embeds = left <= MOST_EMBEDDED_AT_ONCE
        for to in self._placing.destinations:
            report.rooms[to.place.room] = await self._placing.keep(to)
        was_erased = await app.store.erased(TURNS)
        for batch in self.turns.batches(BATCH_TURNS):
            stored = await app.store.get_many(TURNS, [turn.key for turn in batch])
            members = await app.memory.members.get({turn.speaker_id for turn in batch})
            revoked = await app.memory.eraser.revoked(batch, or_unwanted=True)
            new, widened = [], []
            for turn in batch:
                left -= 1
                # When an opt-out began is not kept, so all before its end may have been during it.
                member = members.get(turn.speaker_id)
                if turn.key in revoked or (member and turn.order < member.opted_in):
                    self._leave_out(turn, LeftOut.UNWANTED)
                elif earlier := stored.get(turn.key):
                    report.known += 1
                    widened += _widened(earlier, turn)
                elif was_erased(turn.key) and not self._options.even_erased:
                    self._leave_out(turn, LeftOut.ERASED)
                elif self._dropped.intersection(turn.answers):
                    self._leave_out(turn, LeftOut.ANSWER)
                elif not turn.by_bot and await self._is_grave(turn, embeds=embeds):
                    self._leave_out(turn, LeftOut.DISTRESS)
                else:
                    new.append(turn if left < MOST_SUMMARISED else replace(turn, episode=""))
            count = await app.memory.record(new, embeds=embeds)
            report.stored += count
            report.left_out[LeftOut.UNWANTED] += len(new) - count
            await app.memory.record(widened, embeds=False)
            advance(len(batch))
        if report.stored and not embeds:
            report.notes.append(
                "They are found by their words now. The running cast adds their meanings in the "
                "background, once it first recalls anything there."
            )

    async def _add(self, line: Line) -> None:
        days = self._app.project.settings.memory.keep_days
        if days and line.at < self._app.clock.now() - timedelta(days=days):
            self.report.left_out[LeftOut.TOO_OLD] += 1
            return
        if _COMMAND.match(line.text):  # such as /forget, with the very words
            self.report.left_out[LeftOut.COMMAND] += 1
            return
        to = await self._placing.of(line)
        room, is_bot = to.place.room, line.author.is_bot
        turn = StoredTurn(
            id=await self._id_of(line, to),
            room=room,
            audience=to.place.audience,
            heard_by=to.hearers,
            # A date in the future must not keep a line at the end of the room's window.
            order=min(microseconds(line.at), self._received),
            received=self._received,
            at=line.at,
            speaker_id=line.author.id,
            speaker=line.author.name,
            text=line.text,
            quotes=line.quotes,
            by_bot=is_bot,
            answers=(turn_key(room, line.answers),) if line.answers else (),
            people=(self._options.owner.id,) if is_bot else (),
            in_history=bool(to.chat and to.chat.is_live) and not line.id.startswith("import:"),
        )
        self.turns.add(turn)

    async def _id_of(self, line: Line, to: Placement) -> str:
        """Where the cast hears other ids, a line is known by who said it, and when."""
        if to.chat is None or to.chat.shares_ids or not to.chat.is_live:
            return line.id
        if (heard := self._heard.get(to.place.room)) is None:
            heard = self._heard[to.place.room] = defaultdict(list)
            async for page in self._app.store.pages(TURNS, ("room", to.place.room)):
                for turn in page:
                    if turn.in_history and not turn.by_bot:
                        heard[turn.speaker_id, int(turn.at.timestamp())].append(turn.id)
        ids = heard.get((line.author.id, int(line.at.timestamp())))
        return ids.pop(0) if ids else line.id

    async def _is_grave(self, turn: StoredTurn, *, embeds: bool) -> bool:
        vectors = self._app.memory.vectors
        if not embeds:
            return in_distress(turn.text, vectors.detector.sounds_distressed(turn.text))
        _, reading = await vectors.read(turn.text, turn.heard_by)
        return in_distress(turn.text, reading.sounds_distressed)

    def _leave_out(self, turn: StoredTurn, why: LeftOut) -> None:
        self.report.left_out[why] += 1
        if turn.speaker_id == self._options.owner.id:
            self._dropped.add(turn.key)


async def _begun_in_a_thread(lines: Iterator[Line | LeftOut]) -> AsyncIterator[Line | LeftOut]:
    """A reader may go through its whole file before its first line, and the cast may be running."""
    if (first := await asyncio.to_thread(next, lines, None)) is not None:
        yield first
        for line in lines:
            yield line


def _widened(stored: StoredTurn, imported: StoredTurn) -> list[StoredTurn]:
    """A group's turn that memory has keeps its words, but gains hearers and stops being chatter."""
    if stored.audience.startswith(direct("")):
        return []
    if stored.in_distress or (
        not stored.chatter and set(imported.heard_by) <= set(stored.heard_by)
    ):
        return []
    return [replace(stored, heard_by=imported.heard_by, chatter=False)]
