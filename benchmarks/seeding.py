"""A town's past, written to its SQLite file as the real sealed records, in bulk."""

import itertools
from datetime import timedelta

from benchmarks.texts import member_line, reply_line
from benchmarks.town import NAMES
from memekin.core.clock import Clock, microseconds
from memekin.memory.audience import Place
from memekin.memory.facts.reading import claims_in
from memekin.memory.rooms import ROOMS, KnownRoom
from memekin.memory.turns import TURNS, StoredTurn, character_id
from memekin.memory.vectors import Vectorizer
from memekin.models import LocalEmbedder
from memekin.platforms.telegram import ids
from memekin.runtime.background.reply_vectors import ReplyVectors
from memekin.runtime.records.traces import TRACES, Decision, Outcome, Trace
from memekin.store.opening import connected, open_store

LINES, RECORDS_PER_COMMIT = 250, 50_000
IN_BULK = "PRAGMA cache_size = -1000000"
TRACED_EVERY, TRACES_SPAN = 10, timedelta(days=14)
"""Of the exchanges. Traces last a week, so half of them wait for the first sweep."""


async def write_in_bulk(store, home, records):
    """`Store.write` commits 250 at a time, which would rewrite the indexes thousands of times."""
    async with connected(None, home, Clock()) as documents:
        await documents._run(lambda db: db.executescript(IN_BULK))
        while writes := [*map(store._write, itertools.islice(records, RECORDS_PER_COMMIT))]:
            await documents.write(writes)


class Past:
    def __init__(self, town, characters):
        self.town, self.characters = town, NAMES[:characters]
        self.account, self.now = f"telegram:{town.bot.id}", Clock().now()

    async def write(self, rooms):
        """`rooms` has each room, its member and its number of turns."""
        said, replies = await self._lines(member_line), await self._lines(reply_line)
        records = itertools.chain.from_iterable(self._room(*each, said, replies) for each in rooms)
        store = await open_store(None, self.town.home, Clock())
        await store.close()  # it is needed only for its seal
        await write_in_bulk(store, self.town.home, records)
        store = await open_store(None, self.town.home, clock := Clock())
        # Or the cast would read every turn once, looking for replies without a vector.
        await ReplyVectors(store, Vectorizer(LocalEmbedder(), clock), clock).catch_up()
        await store.close()

    async def sweep(self):
        async with connected(None, self.town.home, Clock()) as documents:
            await documents._run(lambda db: db.executescript(IN_BULK))
            await documents.sweep()

    def partner_in(self, room):
        return self.characters[room.id % len(self.characters)]

    async def _lines(self, line):
        embedder, texts = LocalEmbedder(), [line(self.town.rng) for _ in range(LINES)]
        try:
            vectors = (await embedder.embed(texts)).astype("float16")
        finally:
            await embedder.close()
        return [
            {"text": text, "vector": vector.tobytes(), "embedder": embedder.name}
            | {"claims": claims_in(text) if line is member_line else ()}
            for text, vector in zip(texts, vectors, strict=True)
        ]

    def _room(self, chat, person, count, said, replies):
        room, rng = ids.ChatAddress(self.account, chat.type, chat.id).room, self.town.rng
        member, partner = f"telegram:{person.id}", self.partner_in(chat)
        place = Place.of(room, member)
        others = () if place.owner else self.characters
        shared = {"room": room.id, "audience": place.audience, "emotions": ("neutral",)}
        shared |= {"heard_by": tuple(sorted({partner, *others})), "episode": ""}
        if not place.owner:
            yield ROOMS.put(KnownRoom(room, accounts=(self.account,)))
        for number in range(count // 2):
            at = self.now - timedelta(days=30, minutes=count - number)
            when = {"at": at, "order": microseconds(at)}
            turn = StoredTurn(
                id=f"old/{number}", speaker_id=member, speaker=person.name,
                **shared, **when, **rng.choice(said),
            )  # fmt: skip
            yield TURNS.put(turn)
            reply = StoredTurn(
                id=f"old/{number}/reply", speaker_id=character_id(partner), speaker=partner.title(),
                by_bot=True, answers=(turn.key,), people=(member,), at=at, order=turn.order + 1,
                **shared, **rng.choice(replies),
            )  # fmt: skip
            yield TURNS.put(reply)
            if rng.randrange(TRACED_EVERY) == 0:
                yield TRACES.put(self._trace(turn, partner))

    def _trace(self, turn, character):
        at = self.now - TRACES_SPAN * self.town.rng.random()
        decision = Decision(
            outcome=Outcome.REPLIED, reason="spoken to by name", character=character
        )
        return Trace(
            event=turn.key, order=microseconds(at), account=self.account, room=turn.room,
            person=turn.speaker_id, message=turn.id, dedupe_key=turn.key, said=at, received=at,
            decision=decision,
        )  # fmt: skip
