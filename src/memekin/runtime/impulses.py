"""What a character has before it when it acts on an impulse."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

from memekin.characters import Character
from memekin.core.clock import Clock
from memekin.core.hours import zone_named
from memekin.core.messages import Message, Person, Quote
from memekin.memory.audience import Place
from memekin.memory.facts.plans import plan_in
from memekin.memory.memory import Memory
from memekin.memory.turns import TURNS, StoredTurn, turn_key
from memekin.runtime.cue import Cue
from memekin.runtime.events import Impulse, Urge
from memekin.runtime.fitting import quoted_within
from memekin.runtime.outbox import SENT
from memekin.runtime.quoting import Labels
from memekin.store import Store

REVIVAL = "The chat has gone quiet. Ask everyone one short, fun question{about}, in your own voice."
FOLLOW_UP = (
    "A while ago {name} told you: {words}\n"
    "That is over now. In your own voice, ask {name} one short question: how did the {what} go?"
)
QUOTED_TOKENS = 60


class Moot(Exception):
    """The impulse has lost its cause. The text is the reason."""


@dataclass(frozen=True, slots=True)
class Footing:
    said: Sequence[StoredTurn]
    nudge: str = ""
    quote: Quote | None = None


@dataclass(frozen=True, slots=True)
class Footings:
    memory: Memory
    store: Store
    timezone: str
    clock: Clock

    async def of(
        self, impulse: Impulse, message: Message, character: Character, place: Place
    ) -> Footing:
        """Raises `Moot`."""
        if impulse.urge is Urge.REVIVAL:
            topic = random.Random(message.id).choice(character.topics or [""])
            nudge = REVIVAL.format(about=topic and f" about {topic}")
            return Footing([self._silence(message, place)], nudge)
        stored = await self.store.get_many(TURNS, impulse.turns)
        said = [stored[key] for key in impulse.turns if key in stored]
        if not said or said[0].audience not in place.audiences:
            raise Moot("what it would answer is not remembered here")
        # The reply then goes wherever they go, even if they are erased while it is written.
        said[0] = replace(said[0], draws_on=(*said[0].draws_on, *stored))
        if impulse.urge is Urge.FOLLOW_UP:
            return await self._following_up(said[0], message)
        return Footing(said, quote=await self._quoted_by(said[0], place))

    async def _quoted_by(self, turn: StoredTurn, place: Place) -> Quote | None:
        """As far as it is remembered."""
        if not turn.quotes:
            return None
        sent = await self.store.get(SENT, turn.quotes)
        quoted = await self.store.get(
            TURNS, sent.turn if sent else turn_key(turn.room, turn.quotes)
        )
        if quoted is None or quoted.audience not in place.audiences:
            return None
        return Quote(turn.quotes, Person(quoted.speaker_id, quoted.speaker), quoted.text)

    async def _following_up(self, told: StoredTurn, message: Message) -> Footing:
        if (plan := plan_in(told.text, told.at, zone_named(self.timezone))) is None:
            raise Moot("the message that it would follow up was edited")
        if any(each.opted_out for each in await self.memory.members.accounts_of(told.speaker_id)):
            raise Moot("this person has opted out")
        nudge = FOLLOW_UP.format(
            name=Labels({}).of(told.speaker_id, told.speaker),
            words=quoted_within(told.text, QUOTED_TOKENS),
            what=Labels({}).of("", plan.what),
        )
        return Footing([replace(told, id=message.id)], nudge)

    def _silence(self, message: Message, place: Place) -> StoredTurn:
        """A turn that is never stored, for a revival to be the answer to."""
        return StoredTurn(
            id=message.id,
            room=place.room,
            audience=place.audience,
            heard_by=(),
            order=self.clock.tick(),
            at=message.at,
            speaker_id=message.author.id,
            speaker=message.author.name,
            text="",
            by_bot=True,
        )


def addressed(text: str, cue: Cue) -> str:
    """In a group, a follow-up comes out of the blue, so it must say whom it is for."""
    if not (text and cue.impulse and cue.impulse.urge is Urge.FOLLOW_UP) or cue.place.owner:
        return text
    name = Labels({}).of(cue.message.author.id, cue.message.author.name)
    return text if name.casefold() in text.casefold() else f"{name}, {text}"
