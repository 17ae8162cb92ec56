"""What the `memekin memory` commands do."""

import json
import sys
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from datetime import datetime
from pathlib import Path

from memekin.app import App
from memekin.chatlogs import whatsapp
from memekin.chatlogs.importing import ImportOptions, import_file
from memekin.chatlogs.lines import DateOrder, UnclearDates
from memekin.chatlogs.report import ImportReport
from memekin.cli.terminal import at_a_terminal, owner, progress, with_app
from memekin.core.errors import MemekinError
from memekin.core.text import counted, printable
from memekin.library import CastMemory
from memekin.memory.audience import Place
from memekin.memory.display_names import with_name
from memekin.memory.episodes import EPISODES
from memekin.memory.erasing import telling_progress
from memekin.memory.imports import person_id, room_id
from memekin.memory.turns import TURNS, StoredTurn
from memekin.memory.user_data import mentioning
from memekin.runtime.privacy.exports import export_of, turn_as_json

MOST_SHOWN = 20


def run(settings: Path | None, tool: Callable[[App], Awaitable[None]]) -> None:
    with_app(settings, tool)


async def search(
    app: App, query: str, room: str | None, character: str | None, asker: str | None, limit: int
) -> None:
    if room is not None:
        hearer = _hearer(app, character)
        hits = await CastMemory(app).recall(hearer, query, room=room, limit=limit, asker=asker)
        lines = [await _line(app, hit.at, hit.room, hit.speaker, hit.text) for hit in hits]
    else:
        found = await _latest_with(app, query, character and _hearer(app, character), limit)
        lines = [await _line(app, turn.at, turn.room, turn.speaker, turn.text) for turn in found]
    print("\n".join(lines) or "Nothing was found.")


async def show(app: App, room: str | None, person: str | None) -> None:
    if person is not None:
        export = await export_of(app.memory, app.moods, app.store, await _person(app, person))
        print("Accounts:", ", ".join(with_name(a["id"], a["name"]) for a in export["accounts"]))
        for fact in (*export["facts"], *export["wishes"]):
            held = f"{fact['since'][:10]} to {(fact['until'] or 'now')[:10]}"
            print(f"{held:24}  {printable(fact['text'])}")
        print(f"{counted(len(export['turns']), 'turn')}.")
    elif room is not None:
        place = await _place(app, room)
        print(f"Audience: {printable(place.audience)}")
        here = ("room", place.room)
        for episode in reversed(await app.store.newest(EPISODES, here, limit=MOST_SHOWN)):
            print(await _line(app, episode.began, place.room, "(summary)", episode.summary or ""))
        for turn in reversed(await app.store.newest(TURNS, here, limit=MOST_SHOWN)):
            print(await _line(app, turn.at, turn.room, turn.speaker, turn.text))
    else:
        await _overview(app)


async def forget(app: App, room: str | None, person: str | None, text: str | None) -> None:
    where = None if room is None else (await _place(app, room)).room
    whose = None if person is None else await _person(app, person)
    with progress("Turns read or erased") as advance, telling_progress(advance):
        count = await app.forgetting.matching(where, whose, text, advance)
    if count:
        print(f"Erased {counted(count, 'turn')}, with all that came of them.")
    else:
        print("No turn matched. `memekin memory show` lists the rooms and people.")


async def inherit(app: App, character: str) -> None:
    id_ = _hearer(app, character)
    if (former := (await app.identities.formers()).get(id_)) is None:
        raise MemekinError(f"No other character has had the id {id_}, so it has all its memory.")
    with progress("Reading") as advance:
        await app.identities.inherit(id_, advance)
    print(f"{id_} has the memory of {printable(former)}.")


async def afresh(app: App, character: str) -> None:
    found = app.project.cast.require(character)
    with progress("Reading") as advance:
        await app.identities.start_afresh(found, advance)
    print(f"{found.id} starts afresh. `memekin memory inherit {found.id}` gives its memory back.")


def import_(
    settings: Path | None,
    file: Path,
    room: str | None,
    character: str | None,
    chat: str | None,
    dates: DateOrder | None,
    *,
    even_erased: bool,
) -> None:
    def imported(dates: DateOrder | None) -> ImportReport:
        options = ImportOptions(owner(None), room, character, chat, dates, even_erased)
        return with_app(settings, lambda app: import_file(app, file, options, progress))

    try:
        report = imported(dates)
    except UnclearDates as unclear:
        if not at_a_terminal():
            raise
        from rich.prompt import Prompt

        meanings = "\n".join(f"  {order}: {day}" for order, day in unclear.readings.items())
        print(f"The file does not show what its date {unclear.example} means.\n{meanings}")
        orders: dict[str, DateOrder] = {order: order for order in unclear.readings}
        answer = Prompt.ask("Which is it", choices=list(orders), case_sensitive=False)
        report = imported(orders[answer])
    print("\n".join(map(printable, report.lines())))
    if report.cut_short:
        raise MemekinError(report.cut_short)


async def export(app: App, room: str | None, person: str | None) -> None:
    if person is not None:
        theirs = await export_of(app.memory, app.moods, app.store, await _person(app, person))
        print(json.dumps(theirs, indent=1))
        return
    async for turn in _turns(app, room):
        ours = ("audience", "heard_by", "order", "answers", "draws_on", "people")
        line = turn_as_json(turn) | {key: value for key in ours if (value := getattr(turn, key))}
        sys.stdout.write(json.dumps(line) + "\n")


async def _overview(app: App) -> None:
    rooms: Counter[str] = Counter()
    people: Counter[str] = Counter()
    async for turn in _turns(app):
        rooms[turn.room] += 1
        if not turn.answers:
            people[turn.speaker_id] += 1
    print(
        f"{counted(rooms.total(), 'turn')}, in {counted(len(rooms), 'room')}, "
        f"with {counted(len(people), 'person', 'people')}."
    )
    shown = (*rooms.most_common(MOST_SHOWN), *people.most_common(MOST_SHOWN))
    names = await app.names.of(id_ for id_, _ in shown)
    for id_, count in shown:
        print(f"{count:8,}  {printable(id_)}  {printable(names.get(id_, ''))}".rstrip())


async def _latest_with(app: App, words: str, hearer: str | None, most: int) -> list[StoredTurn]:
    """The oldest of them first."""
    has_the_words, found = mentioning(words), list[StoredTurn]()
    with progress("Reading") as advance:
        async with aclosing(app.store.backwards(TURNS)) as turns:
            async for _, turn in turns:
                advance(1)
                if not turn.chatter and hearer in (None, *turn.heard_by) and has_the_words(turn):
                    found.append(turn)
                    if len(found) == most:
                        break
    return found[::-1]


async def _turns(app: App, room: str | None = None) -> AsyncIterator[StoredTurn]:
    tag = None if room is None else ("room", (await _place(app, room)).room)
    with progress("Reading") as advance:
        async for page in app.store.pages(TURNS, tag):
            advance(len(page))
            for turn in page:
                if not turn.chatter:
                    yield turn


async def _person(app: App, name_or_id: str) -> str:
    """A bare name is a terminal user's or, if no such user has spoken, one from WhatsApp."""
    for id_ in (person_id(name_or_id), whatsapp.person_id(name_or_id)):
        if await app.store.newest(TURNS, ("speaker", id_), limit=1):
            return id_
    return person_id(name_or_id)


async def _place(app: App, room: str) -> Place:
    return await app.memory.rooms.named(room_id(room))


def _hearer(app: App, character: str | None) -> str:
    cast = app.project.cast
    return cast.require(character).id if character else next(iter(cast))


async def _line(app: App, at: datetime | None, room: str, speaker: str, text: str) -> str:
    when = f"{at:%Y-%m-%d %H:%M}" if at else "knowledge"
    where = with_name(room, await app.memory.rooms.name_of(room))
    return printable(f"{when}  {where}  {speaker}: {text}")
