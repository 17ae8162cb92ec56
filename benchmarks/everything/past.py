"""What a world has stored after three months, written as the real sealed records."""

import itertools
import shutil
from collections import Counter, defaultdict
from dataclasses import replace
from datetime import timedelta

import numpy as np

from benchmarks.everything.words import FACT_SHARE, RARE_WORD
from benchmarks.everything.world import COMMUNITIES, MEMBERS, ROOMS_IN_EACH, open_world
from benchmarks.seeding import write_in_bulk
from memekin.analytics import counts
from memekin.analytics.recorder import VISITORS, VisitDays
from memekin.api.auth.audit import AUDIT, ActOutcome, AuditRecord
from memekin.api.auth.keys import KeyStore, Scope, new_key
from memekin.core.clock import Clock, microseconds
from memekin.core.messages import Attachment, RoomDetails
from memekin.core.reasons import Reason
from memekin.core.traits import EMOTIONS
from memekin.emotion.mood import BONDS, FELT, MOMENTS, MoodSample, Relationship
from memekin.memory.audience import Place
from memekin.memory.episodes import EPISODES, Episode
from memekin.memory.facts.reading import claims_in
from memekin.memory.jokes.records import JOKES, PRESENT, UNCOUNTED, RunningJoke, Uncounted
from memekin.memory.segments import SEGMENT_TURNS
from memekin.memory.turns import TURNS, StoredTurn, character_id
from memekin.runtime.posts.post_log import POSTS, CharacterSchedule, Post, PostState
from memekin.runtime.records.polls import POLLS, OpenPoll
from memekin.runtime.records.traces import TRACES, Decision, Trace
from memekin.runtime.records.turns import ReplyContent
from memekin.spending.caps import Cost, Purpose
from memekin.spending.meter import LINES, SpendingLine
from memekin.store.documents import Put
from memekin.store.opening import connected
from memekin.store.sqlite import SQLITE_FILE
from tests.support.communities import proposed
from tests.support.memes import DOGE

EXCHANGES, TRACED, SPAN, DAYS = 10_000, 2_000, timedelta(days=90), 30
IN_DMS, RECALLED, EPISODE_TURNS, TOPICS = 0.2, 3, 8, 200
AUDITED, DRAFTS, IN_EACH_COMMUNITY = 500, 8, 10
PROPOSED = ("Pepe", "Gondola", "Spoder", "Dolan")
"""They wait for approval in the first community, each under its name in lower case as a code."""


def draft_of(number):
    """The id of one of the first character's drafts. The first has a picture."""
    return f"{number:012x}"


class Past:
    def __init__(self, world, app):
        self.world, self.app, self.now = world, app, app.clock.now()
        self.words, self.rng = world.words, world.words.rng
        self.days = [self.now - timedelta(days=ago) for ago in range(DAYS)]
        self.sizes = Counter()
        """The turns in each partition."""
        self._said, self._loose = defaultdict(list), defaultdict(list)
        self._visits, self._bonds = defaultdict(lambda: defaultdict(set)), set()

    async def write(self):
        app, world = self.app, self.world
        self._topics = await app.embedder.embed([self.words.line() for _ in range(TOPICS)])
        self._noise = np.random.default_rng(self.rng.getrandbits(64))
        parts = (self._talk, self._people, self._counts, self._posts, self._audit)
        await write_in_bulk(app.store, world.home, itertools.chain(*(part() for part in parts)))
        for rooms in world.rooms:
            await self._community(rooms)
        for name in PROPOSED:
            await proposed(app, world.room(world.groups[0]).id, name, code=name.lower())
        key, secret = new_key("benchmark", [Scope.ADMIN], (), self.now)
        await KeyStore(app.store, app.clock).keep(key)
        world.file("admin.key", secret)
        await app.reply_vectors.catch_up()  # as a cast does between its replies
        for partition, size in self.sizes.items():
            if size > SEGMENT_TURNS:
                app.memory._indexes._seal_soon(partition)
        await app.memory._indexes.sealed()

    def _talk(self):
        """A few members and rooms have most of it, by Zipf's law."""
        world, rng, count = self.world, self.rng, EXCHANGES * self.world.scale
        weights = [1 / (1 + number % MEMBERS) for number in range(len(world.members))]
        speakers = rng.choices(range(len(weights)), weights, k=count)
        by_room = [1 / (1 + number) for number in range(ROOMS_IN_EACH)]
        for number, speaker in enumerate(speakers):
            member = world.members[speaker]
            rooms = world.rooms[speaker // MEMBERS * COMMUNITIES + speaker % COMMUNITIES]
            [room] = rng.choices(rooms, by_room)
            if rng.random() < IN_DMS:
                room = world.dm_of(member)
            at = self.now - SPAN * (1 - number / count)
            yield from self._exchange(number, member, room, at, count - number)
        for turns in self._loose.values():
            yield from self._episode(turns)
        yield UNCOUNTED.put(Uncounted(PRESENT, microseconds(self.now), microseconds(self.now)))

    def _exchange(self, number, member, chat, at, to_come):
        world, rng, person = self.world, self.rng, f"telegram:{member.id}"
        room, partner = world.room(chat), world.characters[member.id % len(world.characters)]
        place, order = Place.of(room, person), microseconds(at)
        shared = {"room": room.id, "audience": place.audience, "at": at, "stored": at}
        shared |= {"heard_by": (partner,) if place.owner else tuple(sorted(world.characters))}
        shared |= {"emotions": (rng.choice(EMOTIONS),), "received": order}
        states_a_fact = rng.random() < FACT_SHARE
        text = self.words.fact() if states_a_fact else self.words.line()
        turn = StoredTurn(
            id=f"old/{number}", order=order, speaker_id=person, speaker=member.name,
            text=text + f" {RARE_WORD}" * (number == 0), vector=self._vector(),
            claims=claims_in(text) if states_a_fact else (), embedder=self.app.embedder.name,
            **shared,
        )  # fmt: skip
        earlier = self._said[room.id]
        recalled = rng.sample(earlier, min(RECALLED, len(earlier)))
        reply = StoredTurn(
            id=f"{turn.id}/reply", order=order + 1, speaker_id=character_id(partner),
            speaker=partner.title(), text=self.words.line(), by_bot=True, answers=(turn.key,),
            draws_on=tuple(key for key, _ in recalled),
            people=tuple(sorted({person, *(who for _, who in recalled)})), **shared,
        )  # fmt: skip
        earlier.append((turn.key, person))
        self.sizes.update((*turn.partitions, *reply.partitions))
        self._visits[person][f"telegram:{partner}"].add(at.toordinal())
        self._bonds.add((partner, room.id, person))
        yield TURNS.put(reply)
        self._loose[room.id].append(turn)
        if len(self._loose[room.id]) == EPISODE_TURNS:
            yield from self._episode(self._loose.pop(room.id))
        if to_come <= TRACED * world.scale // 3:
            yield from self._traces(turn, reply, partner, in_a_dm=bool(place.owner))

    def _vector(self):
        """The embedder would take an hour, so each is near that of a line on one of some topics."""
        topic = self.rng.choice(self._topics)
        vector = topic + self._noise.normal(0, len(topic) ** -0.5, len(topic))
        return (vector / np.linalg.norm(vector)).astype("float16").tobytes()

    def _episode(self, turns):
        episode = replace(Episode.of(turns), summary=self.words.line(12))
        yield EPISODES.put(episode)
        yield from (TURNS.put(replace(turn, episode=episode.id)) for turn in turns)

    def _traces(self, turn, reply, partner, *, in_a_dm):
        """One of the reply, and two of chatter before it."""
        replied = replace(
            Decision.replied(Reason.NAME, partner),
            turns=(turn.key, reply.key),
            recalled=reply.draws_on,
            tokens=900,
        )
        chatter = Decision.silent(Reason.NOT_ADDRESSED, called=False)
        for back, decision in enumerate((replied, chatter, chatter)):
            event = f"{turn.key}/{back}"
            yield TRACES.put(Trace(
                event=event, order=turn.order - 1 - back, account=self.world.account,
                room=turn.room, person=turn.speaker_id, message=event if back else turn.id,
                dedupe_key=f"{event}/copy", said=turn.at, received=turn.at, decision=decision,
                by_a_member=True, in_a_dm=in_a_dm,
            ))  # fmt: skip

    def _people(self):
        rng = self.rng
        for person, visits in self._visits.items():
            days = {where: tuple(sorted(each)) for where, each in visits.items()}
            yield VISITORS.put(VisitDays(self.app.store.pseudonym(person), days))
            for day in rng.sample(self.days, 3):
                line = SpendingLine(day=day.date(), holder="old", person=person, cost=Cost(900))
                yield LINES.put(line)
        for character, room, person in sorted(self._bonds):
            at = rng.choice(self.days)
            pushes = {rng.choice(FELT): rng.random() / 10}
            yield BONDS.put(Relationship(
                character=character, community=room, person=person, pushes=pushes, pushed_at=at,
                affinity=0.1, visited=at.date(),
            ))  # fmt: skip

    def _counts(self):
        world, rng, measure = self.world, self.rng, counts.Measure
        for (number, character), day in itertools.product(enumerate(world.characters), self.days):
            replies, room = rng.randrange(5, 20), world.groups[number % len(world.groups)]
            cost, community = Cost(900 * replies, replies / 10_000), world.room(room).id
            counted = sum((counts.timed(3 * rng.random()) for _ in range(replies)), Counter())
            counted |= {measure.MESSAGES: 3 * replies, measure.REPLIES.of("name"): replies}
            counted |= {measure.CONVERSATIONS: replies // 3, measure.TOKENS: cost.tokens}
            counted |= {measure.CALLS: replies, measure.MOODS.of(rng.choice(EMOTIONS)): replies}
            cell = counts.CountsKey(day.date(), character, "telegram")
            yield counts.STORED_COUNTS.put(counts.StoredCounts(str(cell), cell, dict(counted)))
            yield LINES.put(SpendingLine(
                day=day.date(), holder="old", purpose=Purpose.REPLY, character=character,
                community=community, calls=replies, cost=cost,
            ))  # fmt: skip
            for hours in range(replies):
                levels, at = {each: rng.random() for each in FELT}, day - timedelta(hours=hours)
                yield MOMENTS.put(
                    MoodSample(character=character, community=community, at=at, levels=levels)
                )

    def _posts(self):
        cast = map(self.app.project.cast.require, self.world.characters)
        entries = [CharacterSchedule(one.id, each) for one in cast for each in one.posts]
        for entry, day in itertools.product(entries, self.days):
            at, words = day - timedelta(days=1), ReplyContent(self.words.line())
            post = Post.of(entry, at, at, at)
            yield POSTS.put(replace(post, state=PostState.POSTED, words=words, sent_at=at))
        picture, ends = Attachment("meme.png", DOGE.read_bytes()), self.now + timedelta(days=3)
        for number in range(DRAFTS):
            words = ReplyContent(self.words.line(), None if number else picture)
            post = Post.of(entries[0], self.now - timedelta(minutes=number), ends, ends)
            id_ = draft_of(number)
            yield POSTS.put(replace(post, id=id_, state=PostState.DRAFT, words=words))

    def _audit(self):
        for number in range(AUDITED * self.world.scale):
            at = self.now - SPAN * self.rng.random()
            yield AUDIT.put(AuditRecord(
                order=microseconds(at), at=at, caller="console", name="owner", act="memory.read",
                subject=f"turns {number}", outcome=ActOutcome.DONE,
            ))  # fmt: skip

    async def _community(self, chats):
        app, world, group = self.app, self.world, chats[0]
        first, tick = world.room(group), app.clock.tick
        for chat in chats:
            name = group.name if chat is group else self.words.word()
            await app.memory.rooms.note([world.room(chat)], world.account)
            details = RoomDetails(name, community=group.name)
            await app.memory.rooms.note_details(world.room(chat), details)
        for _ in range(IN_EACH_COMMUNITY):
            await app.official_facts.add(first, self.words.line(8), tick(), self.now)
            phrase = f"{self.words.word()} {self.words.word()}"
            sources, people = zip(*self.rng.sample(self._said[first.id], 3), strict=True)
            await app.store.write(JOKES.put(RunningJoke(
                id=app.store.digest(phrase), community=first.id, audience=f"room:{first.id}",
                phrase=phrase, sources=sources, rooms=(first.id,), people=people, order=tick(),
                meaning=self.words.line(),
            )))  # fmt: skip
        await app.store.write(POLLS.put(OpenPoll(
            id=first.id, plugin="quiz", character=world.characters[0], account=world.account,
            room=first, options=2, order=tick(), closes=self.now + timedelta(days=3),
        )))  # fmt: skip


async def seeded(kept, scale, seed, store):
    """The folder of a seeded world. One that is there already is used again."""
    if (folder := kept / f"{store}-{scale}x-{seed}").exists():
        return folder
    shutil.rmtree(draft := folder.with_suffix(".draft"), ignore_errors=True)
    if store == "sqlite":
        await _seed(draft, scale, seed)
    else:
        shutil.copytree(await seeded(kept, scale, seed, "sqlite"), draft)
        await _move_to_mongodb(draft, scale, seed)
    return draft.rename(folder)


async def _seed(folder, scale, seed):
    folder.mkdir(parents=True)
    async with open_world(folder, scale, seed, "sqlite") as world:
        world.write_project()
        async with world.opened() as app:
            await Past(world, app).write()
        async with world.running():  # for what only a first start does
            pass


async def _move_to_mongodb(folder, scale, seed):
    async with (
        open_world(folder, scale, seed, "mongodb") as world,
        connected(None, world.home, Clock()) as old,
        connected(world.database, world.home, Clock()) as new,
    ):
        async for page in old.scan():
            await new.write([Put(page.collection, each) for each in page.documents])
    for file in world.home.glob(f"{SQLITE_FILE}*"):
        file.unlink()
