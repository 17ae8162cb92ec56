"""What goes into a turn, and what comes out of it."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property, partial

from memekin.characters import Character
from memekin.core.errors import PlatformError
from memekin.core.messages import Attachment, Message, Picture, Quote, Room, RoomDetails, VoiceNote
from memekin.core.platform import MemberStatus, Platform, PlatformRules, platform_of
from memekin.core.reasons import Reason
from memekin.core.traits import Emotion
from memekin.emotion.mood import MoodAndAffinity, MoodKey, MoodUpdate
from memekin.memory.audience import Place
from memekin.memory.jokes.jokes import SourcedJoke
from memekin.memory.turns import StoredTurn
from memekin.memory.words import is_small_talk, unaddressed, words
from memekin.runtime.records.action_log import ActionResult, Provenance
from memekin.runtime.records.events import ChatOptions, InternalEvent, InternalKind
from memekin.runtime.records.official_facts import OfficialFact
from memekin.runtime.records.room_settings import community_of
from memekin.runtime.records.traces import Decision
from memekin.spending.caps import Charge, Purpose, payer_for

QUICK_SECONDS = 0.4
"""A reply that comes sooner needs no sign of typing, and is spared the request."""
TYPING_SECONDS = 4.5
UNASKED = (
    *(Reason.ANSWERED, Reason.JOINED_IN, Reason.BANTER, Reason.FOLLOW_UP, Reason.REVIVAL),
    *(Reason.WELCOME, Reason.NEWCOMER_ASKED),
)


@dataclass(frozen=True, kw_only=True)
class TurnRequest:
    """What a character is to answer."""

    character: Character
    place: Place
    message: Message
    said: Sequence[StoredTurn]
    """The message, with the rest of its burst and the calls that share its reply."""
    kind: Reason
    reason: str = ""
    platform: Platform | None = None
    window: Sequence[StoredTurn] = ()
    """The room's last turns before it."""
    now: datetime = field(default_factory=partial(datetime.now, UTC))
    """In the owner's zone, or in the member's in their DM."""
    has_set_zone: bool = False
    """The member chose that zone by a command, which holds over anything that they have said."""
    room_details: RoomDetails = field(default_factory=RoomDetails)
    official_facts: Sequence[OfficialFact] = ()
    jokes: Sequence[SourcedJoke] = ()
    """The running jokes that have come up, which building the prompt adds."""
    reset: int = 0
    """The tick at which the room's recent context was last cleared."""
    pictures: Sequence[tuple[Picture, ...]] = ()
    """Those in each of the turns said."""
    quote: Quote | None = None
    is_spoken: bool = False
    """Some of it is the transcript of the member's own voice note."""
    unheard: Reason | None = None
    """Why a voice note in it, or one that it asks about, was not heard."""
    needs_its_note: bool = False
    """Without that note there is nothing to answer."""
    internal: InternalEvent | None = None
    task: str = ""
    """What it is told to write, when there is nothing to answer."""
    company: tuple[str, ...] = ()
    """The names of the other characters, where it may draw them in."""
    chat: ChatOptions | None = None
    by_owner: bool = False
    """It comes from the owner's own terminal or code, so per-person limits do not apply."""
    privileged: bool = False
    """Its author is known to be the owner, whatever their id."""
    is_preview: bool = False
    """Nobody is answered, so no pause or limit stops it."""
    words_only: bool = False
    """No action runs, and no plugin is told of the reply."""

    # What perceiving adds
    in_view: tuple[bytes, ...] = ()
    """The pictures themselves, once the model has shown that it can see."""
    stance: MoodAndAffinity | None = None
    mood_update: MoodUpdate | None = None
    is_gentle: bool = False
    """The person is in distress, so the character sets its own feelings aside."""
    sulks: bool = False
    """It has had enough of this person's insults in front of others."""
    hints: tuple[str, ...] = ()
    """Further lines for its instructions, such as those that plugins give."""
    vouched: tuple[str, ...] = ()
    """The links and wallet addresses that plugins gave."""
    provenance: Provenance = field(default_factory=Provenance)
    """What plugins recalled."""

    @cached_property
    def text(self) -> str:
        return "\n".join(turn.text for turn in self.said)

    @cached_property
    def unaddressed(self) -> str:
        """The text, less the words that call the character."""
        names = (self.character.id, self.character.name, *self.character.aliases)
        return unaddressed(self.text, (name.replace(" ", "_") for name in names))

    @cached_property
    def is_small_talk(self) -> bool:
        """A greeting, thanks or a laugh, which needs little to be answered."""
        said = words(self.unaddressed)
        has_more = self.quote or self.task or not said or "?" in self.text
        return not has_more and all(map(is_small_talk, said))

    @cached_property
    def callers(self) -> dict[str, str]:
        """The names of those whom it answers, by id. With several, nothing private is recalled."""
        return {turn.speaker_id: turn.speaker for turn in self.said}

    @cached_property
    def talk(self) -> list[StoredTurn]:
        """As much of the window as the character heard, and may still see."""
        id_ = self.character.id
        return [t for t in self.window if id_ in t.heard_by and not self.is_cleared(t)]

    def is_cleared(self, turn: StoredTurn) -> bool:
        return min(turn.order, turn.received or turn.order) <= self.reset

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(self.now.tzinfo)

    @property
    def supplied(self) -> tuple[str, ...]:
        """The texts besides its knowledge whose links and wallet addresses are official."""
        owners = () if self.character.maker else self.character.texts
        return *owners, *(fact.text for fact in self.official_facts), *self.vouched

    @property
    def reply_key(self) -> str:
        """The key of its reply, under which a retry finds the old one still stored."""
        return f"{self.said[0].key}/reply"

    @property
    def rules(self) -> PlatformRules:
        return self.platform.rules if self.platform else PlatformRules(takes_reactions=False)

    @property
    def is_unasked(self) -> bool:
        """Nobody waits for it, so it may come to nothing without a word of excuse."""
        return self.kind in UNASKED

    @property
    def is_awaited(self) -> bool:
        """It is answered at once, and a failure is told to its sender and not excused."""
        return self.by_owner or self.chat is not None

    @property
    def can_be_replied_to(self) -> bool:
        return bool(self.message.text) and not self.message.from_a_menu

    @property
    def is_scheduled(self) -> bool:
        return self.internal is not None and self.internal.kind is InternalKind.SCHEDULED_ACTION

    @property
    def is_unseen(self) -> bool:
        """It was said in a group, where only its author sees it."""
        return self.message.discreet and not self.place.owner

    @property
    def community(self) -> str:
        return community_of(self.message.room)

    @property
    def mood_key(self) -> MoodKey:
        return mood_key(self.character, self.place, self.message.author.id)

    @property
    def payer(self) -> str | None:
        return None if self.by_owner else payer_for(self.message.author.id)

    def charge(self, purpose: Purpose = Purpose.REPLY) -> Charge:
        if purpose is Purpose.REPLY and self.is_unasked:
            purpose = Purpose.UNASKED
        community = "" if self.place.owner else self.community
        platform = platform_of(self.message.account)
        room = None if self.place.owner or self.by_owner else self.place.room
        return Charge(
            purpose, self.character.id, community, self.payer, self.standing, platform, room
        )

    async def standing(self) -> MemberStatus:
        return await self.platform.standing(self.message) if self.platform else MemberStatus()

    def typing(self) -> AbstractContextManager[None]:
        """For the steps that may be slow."""
        return showing_typing(self.platform, self.message.room)


@dataclass(frozen=True, slots=True)
class ReplyContent:
    """Words and a picture that are fit to show."""

    text: str = ""
    picture: Attachment | None = None
    note: str = ""
    """How the picture is remembered."""

    @property
    def is_empty(self) -> bool:
        return not (self.text or self.picture)

    @property
    def remembered(self) -> str:
        return " ".join(filter(None, (self.text, self.note)))


@dataclass(frozen=True, slots=True, kw_only=True)
class TurnResult(ReplyContent):
    """What came of a turn. Unless it replied, its text is one of the character's fixed lines."""

    decision: Decision
    withheld: tuple[str, ...] = ()
    """The kinds of thing that the screen kept out."""
    said: Sequence[StoredTurn] = ()
    """What it answers, with its pictures described and its emotions read."""
    provenance: Provenance = field(default_factory=Provenance)
    action_results: tuple[ActionResult, ...] = ()
    mood_update: MoodUpdate | None = None
    face: Emotion = "neutral"
    voice: VoiceNote | None = None
    is_serious: bool = False
    is_transient: bool = False
    """The message is to be kept no longer than chatter."""
    error: Exception | None = None

    @property
    def reaction(self) -> str:
        reactions = (each.effects.reaction for each in reversed(self.action_results))
        return next(filter(None, reactions), "")


@contextmanager
def showing_typing(platform: Platform | None, room: Room) -> Iterator[None]:
    async def keep_typing() -> None:
        with suppress(PlatformError):
            while platform:
                await platform.show_typing(room)
                await asyncio.sleep(TYPING_SECONDS)

    with ExitStack() as stack:

        def begin() -> None:
            stack.callback(asyncio.create_task(keep_typing()).cancel)

        stack.callback(asyncio.get_running_loop().call_later(QUICK_SECONDS, begin).cancel)
        yield


def mood_key(character: Character, place: Place, person: str) -> MoodKey:
    return MoodKey(
        character=character.id,
        temperament=character.temperament,
        community=place.community or place.room,
        person=person,
        alone=place.owner is not None,
    )
