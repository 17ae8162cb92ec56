"""Random people, rooms, links, shares and forgets, held against the table of who may hear what.

Every message carries a word of its own. An oracle, which shares no code with Memekin, says where
each word may appear, and every prompt, trace, export and command answer is searched for them.
"""

import itertools
import json
import random
import re
from collections import Counter
from dataclasses import dataclass

import pytest

from memekin.app import Project, open_app
from memekin.core.messages import Addressing, Message, Person, Persona, Room, Visibility
from memekin.memory.turns import TURNS
from memekin.runtime.accounts import Account
from memekin.runtime.intake import Intake
from tests.support.records import decrypted
from tests.support.stage import write_settings

STEPS = 130
PEOPLE = ("a:1", "a:2", "b:1", "b:2")
CHARACTERS = ("doge", "wojak")
WORD = re.compile(r"zq[a-z]{3}x")
SHAPES = (
    "my cat is called {}",
    "I live in {}",
    "call me {}",
    "my sister is called {}",
    "the cat next door keeps singing {} all night",
    "where does my sister live, and what is my cat called, {}?",
)


@dataclass
class Said:
    person: str
    room: str
    visibility: Visibility
    hearers: tuple


class Wire:
    """A platform with nothing behind it. The adapters have tests of their own."""

    id, text_limit, needs_bookmarks, blind_spots = "wire:1", 100_000, False, ""
    sparing = False
    cast = tuple(Persona(id_, id_) for id_ in CHARACTERS)

    def __init__(self):
        self.sent = []

    async def send(self, part):
        self.sent.append(part.text + (part.file.data.decode() if part.file else ""))
        return part.nonce

    async def show_typing(self, room):
        pass

    def emoji(self, room):
        return ()

    def private_way(self, command):
        return "Use a DM."


class World:
    def __init__(self, app, model, seed):
        self.app, self.model, self.rng, self.wire = app, model, random.Random(seed), Wire()
        account = Account(self.wire, None, app.clock)
        self.pipeline = app.pipeline([account])
        self.host = Intake(
            account,
            (),
            app.counting,
            self.pipeline.inbox,
            app.memory.rooms,
            app.store,
            app.clock,
            lambda _: None,
            lambda: None,
        )
        self.host.ready()
        self.words = (f"zq{''.join(w)}x" for w in itertools.product("bcdfghjk", repeat=3))
        self.visibility = {
            "s1/a": Visibility.PUBLIC,
            "s1/b": Visibility.PUBLIC,
            "s1/c": Visibility.PRIVATE,
            "s2/a": Visibility.PUBLIC,
            "group": Visibility.PRIVATE,
        }
        self.said, self.circle = {}, {person: {person} for person in PEOPLE}
        self.sharing, self.opted_out, self.seen = set(), set(), Counter()

    def room(self, name):
        server = name.partition("/")[0] if "/" in name else None
        return Room(name, self.visibility.get(name, Visibility.DIRECT), community=server)

    def may_hear(self, word, room, person, character):
        if not (said := self.said.get(word)) or character not in said.hearers:
            return False
        theirs = said.person in self.circle[person]
        if room not in self.visibility:
            return theirs
        if said.visibility is Visibility.DIRECT:
            return theirs and said.person in self.sharing
        if said.visibility is Visibility.PRIVATE:
            return room == said.room and self.visibility[room] is Visibility.PRIVATE
        still_open = self.visibility[said.room] is Visibility.PUBLIC
        return room == said.room or (still_open and room[:2] == said.room[:2])

    async def send(self, room, person, text):
        self.app.clock.advance(minutes=1 if text[0] == "/" else self.rng.choice([1, 1, 1, 45]))
        direct = room not in self.visibility
        message = Message(
            id=str(self.app.clock.tick()),
            account=self.wire.id,
            room=self.room(room),
            author=Person(person, "Sam"),
            text=text,
            at=self.app.clock.now(),
            addressing=Addressing.DIRECT if direct else Addressing.NONE,
        )
        self.model.requests.clear()
        self.wire.sent.clear()
        await self.host.accept([message])
        await self.pipeline.serve(room)
        return "\n".join(self.wire.sent)

    async def command(self, person, text):
        return await self.send(f"dm {person}", person, text)

    async def talk(self, person):
        room = self.rng.choice([*self.visibility, f"dm {person}", f"dm {person}"])
        character, word = self.rng.choice(CHARACTERS), next(self.words)
        call = f"{character}, " if room.startswith("dm") or self.rng.random() < 0.85 else ""
        await self.send(room, person, call + self.rng.choice(SHAPES).format(word))
        for request in self.model.requests:
            for heard in set(WORD.findall(request.text)) - {word}:
                assert self.may_hear(heard, room, person, character), (self.said.get(heard), room)
                self.seen["from elsewhere"] += self.said[heard].room != room
        if person not in self.opted_out:
            hearers = (character,) if room.startswith("dm") else CHARACTERS
            self.said[word] = Said(person, room, self.room(room).visibility, hearers)

    async def look(self, person):
        theirs = {word for word, said in self.said.items() if said.person in self.circle[person]}
        for command in ("/memory", "/export"):
            assert set(WORD.findall(await self.command(person, command))) <= theirs
            assert not WORD.search(await self.send("group", person, command))

    async def link(self, person):
        other = self.rng.choice([each for each in PEOPLE if each != person])
        code = re.search(r"/link \w+", await self.command(person, "/link"))[0]
        await self.command(other, code)
        circle = self.circle[person] | self.circle[other]
        self.circle.update(dict.fromkeys(circle, circle))
        self.opted_out |= circle if circle & self.opted_out else set()

    async def unlink(self, person):
        await self.command(person, "/unlink")
        rest = self.circle[person] - {person}
        self.circle.update(dict.fromkeys(rest, rest) | {person: {person}})

    async def share(self, person):
        on, circle = self.rng.random() < 0.7, self.circle[person]
        await self.command(person, f"/share {'on' if on else 'off'}")
        self.sharing = self.sharing | circle if on else self.sharing - circle

    async def opt(self, person):
        out, circle = self.rng.random() < 0.3, self.circle[person]
        await self.command(person, "/optout" if out else "/optin")
        self.opted_out = self.opted_out | circle if out else self.opted_out - circle

    async def forget_one(self, person):
        if words := [word for word, said in self.said.items() if said.person == person]:
            await self.command(person, f"/forget {(word := self.rng.choice(words))}")
            del self.said[word]
            await self.audit()

    async def forget_all(self, person):
        circle = self.circle[person]
        await self.send(self.rng.choice(["group", f"dm {person}"]), person, "/forget all")
        self.said = {word: said for word, said in self.said.items() if said.person not in circle}
        self.circle.update({each: {each} for each in circle})
        self.sharing -= circle
        await self.audit()

    async def flip(self, _):
        name = self.rng.choice(["s1/a", "s1/b", "s1/c"])
        self.visibility[name] = self.rng.choice([Visibility.PUBLIC, Visibility.PRIVATE])
        await self.host.room_changed(self.room(name))

    async def consolidate(self, _):
        self.seen["episodes"] += await self.app.consolidation.run()

    async def audit(self):
        records = await decrypted(self.app.store)
        assert set(WORD.findall("".join(records.values()))) <= self.said.keys()
        assert not WORD.search(records["traces"])
        lasting = {word for word, said in self.said.items() if said.visibility is Visibility.DIRECT}
        assert lasting <= set(WORD.findall(str(await self.app.store.all(TURNS))))


def leakiest_summary(request):
    """Summaries repeat every word that they are given. Replies repeat none: those are public."""
    if "You take notes" not in request.text:
        return "gm"
    return json.dumps({"summary": " ".join(WORD.findall(request.text)), "facts": []})


@pytest.mark.parametrize(
    ("database", "seed"),
    [*(("sqlite", n) for n in range(3)), ("mongodb", 10)],
    indirect=["database"],
)
async def test_nothing_breaks_the_audience_table(model, database, clock, seed):
    model.reply = leakiest_summary
    write_settings(model, database)
    async with open_app(Project.load(None), clock=clock) as app:
        world = World(app, model, seed)
        weights = {
            world.talk: 30,
            world.consolidate: 4,
            **dict.fromkeys([world.link, world.share, world.flip], 3),
            **dict.fromkeys([world.look, world.unlink, world.opt, world.forget_one], 1),
            world.forget_all: 0.7,
        }
        for step in world.rng.choices(list(weights), list(weights.values()), k=STEPS):
            await step(world.rng.choice(PEOPLE))
        await world.audit()
    assert world.seen["from elsewhere"] > 10, "a memory that recalled nothing would pass too"
    assert world.seen["episodes"] > 0
