"""Gathering what a turn's prompt is made from. The size follows the message's need."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from zoneinfo import ZoneInfo

from cachetools import TTLCache

from memekin.characters import Cast, Character
from memekin.core.clock import Clock
from memekin.core.errors import InvalidValue
from memekin.core.messages import RoomDetails
from memekin.core.models import cost
from memekin.memory.audience import RecallContext
from memekin.memory.jokes.jokes import SourcedJoke
from memekin.memory.knowledge.documents import Passage
from memekin.memory.knowledge.knowledge import CurrentKnowledge
from memekin.memory.memory import WINDOW_TURNS, Memory
from memekin.memory.recall import RecallResult
from memekin.memory.search.question import is_a_question
from memekin.memory.turns import StoredTurn, character_id
from memekin.memory.words import TurnFlag, has_flag
from memekin.runtime.prompt.catching_up import CatchingUp
from memekin.runtime.prompt.images import ReplyImages
from memekin.runtime.prompt.persona import fitted_persona
from memekin.runtime.prompt.prompt import Prompt
from memekin.runtime.prompt.strategy import Strategy, strategy_for
from memekin.runtime.records.turns import TurnRequest
from memekin.safety.links import AddressMask
from memekin.safety.screen import Screen
from memekin.schedule.zones import zone_named
from memekin.spending.models import MeteredModels

KNOWLEDGE_SHARE = 0.3
"""Knowledge is there whole if it takes no more of what the character leaves."""
FEW_RECALLED, FEW_PASSAGES = 6, 3
"""For a message that is no question."""
SMALL_CAST = 20
JOKE_LINES = 6
LEFT_OUT_SECONDS, MOST_ROOMS = 3600, 1_000


class BlockedLines:
    """In each room, the keys of what a provider's filter may have objected to, for an hour."""

    def __init__(self, clock: Clock) -> None:
        self._keys: TTLCache[str, frozenset[str]] = TTLCache(
            MOST_ROOMS, LEFT_OUT_SECONDS, clock.monotonic
        )

    def of(self, room: str) -> frozenset[str]:
        return self._keys.get(room, frozenset())

    def add(self, room: str, keys: Collection[str]) -> None:
        if keys:
            self._keys[room] = self.of(room).union(keys)


@dataclass(frozen=True, slots=True, kw_only=True)
class PromptBuilder:
    blocked: BlockedLines
    cast: Cast
    catching_up: CatchingUp
    conduct: str
    images: ReplyImages
    knowledge: CurrentKnowledge
    memory: Memory
    models: MeteredModels
    screen: Screen

    async def build(
        self, request: TurnRequest, *, reserved: int = 0, without: Collection[str] | None = ()
    ) -> Prompt:
        """The turns with the keys `without` are left out. With None, so is all but the message."""
        whole, strategy = request.window, strategy_for(self.models.of(request.character))
        left_out = {*self.blocked.of(request.place.room), *(without or ())}
        if without is None:
            request = replace(request, window=[], room_details=RoomDetails(), official_facts=())
        if missed := await self.catching_up.missed(request):
            left_out |= await self.catching_up.opted_out((*missed, *whole), request.callers)
        if left_out:
            request = replace(request, window=[t for t in request.window if t.key not in left_out])
            missed = [turn for turn in missed if turn.key not in left_out]
        if without is not None and (jokes := await self._jokes(request, left_out)):
            request = replace(request, jokes=jokes)
        details, quote = request.room_details, request.quote
        texts = [turn.text for turn in (*request.talk, *missed)]
        texts += details.topic, quote.text if quote else "", request.task, *request.hints
        laid_out = partial(
            Prompt.of,
            cast=self._near(request),
            strategy=strategy,
            conduct=self.conduct,
            known=await self._known_whole(request, strategy, reserved),
            missed=missed,
            mask=await self.mask_for(request, texts),
            offers=await self.images.offers(request, strategy),
            reserved=reserved,
        )
        prompt = laid_out(request)
        if request.task or without is None:
            return replace(prompt.remembering(RecallResult()), is_bare=True)
        shows_all = len(prompt.window) == len(whole) < WINDOW_TURNS - len(request.said)
        passed = (*missed, *_set_aside(request))
        found, passages = await self._recall(
            request,
            strategy,
            skip={*prompt.shown, *left_out, *(turn.key for turn in passed)},
            before=None if shows_all or left_out else (*prompt.window, *request.said)[0].order,
        )
        found = _fit_to_show(found, request, left_out)
        if zone := request.place.owner and not request.has_set_zone and _zone_told(found):
            prompt = laid_out(replace(request, now=request.now.astimezone(zone)))
        mask = await self.mask_for(request, [*texts, *_texts_in(found)])
        return prompt.remembering(found, passages, mask)

    async def mask_for(self, request: TurnRequest, texts: Iterable[str]) -> AddressMask:
        speaker = request.character.id
        return await self.screen.mask_for(texts, supplied=request.supplied, speaker=speaker)

    async def _jokes(self, request: TurnRequest, left_out: set[str]) -> list[SourcedJoke]:
        """Those in the message, in what it quotes, or in the members' last lines."""
        character = request.character
        if request.task or request.is_gentle or not character.memory.lasting:
            return []
        lines = [request.text, request.quote.text if request.quote else ""]
        lines += (turn.text for turn in request.talk[: -JOKE_LINES - 1 : -1] if not turn.by_bot)
        found = await self.memory.jokes.coming_up(lines, request.place, character.id)
        return [each for each in found if left_out.isdisjoint(each.joke.sources)]

    async def _known_whole(
        self, request: TurnRequest, strategy: Strategy, reserved: int
    ) -> Sequence[Passage]:
        if request.is_small_talk:
            return ()
        persona = fitted_persona(request.character, strategy, self.conduct)
        room = strategy.prompt_tokens - reserved - sum(map(cost, persona.messages))
        return await self.knowledge.whole(request.character.id, int(room * KNOWLEDGE_SHARE))

    async def _recall(
        self, request: TurnRequest, strategy: Strategy, *, skip: set[str], before: int | None
    ) -> tuple[RecallResult, list[Passage]]:
        character, asks = request.character, is_a_question(request.unaddressed)
        asker = request.message.author.id if len(request.callers) == 1 else None
        found = await self.memory.recall_for_prompt(
            RecallContext(character.id, request.place, asker, character.memory),
            request.text,
            limit=strategy.most_recalled if asks else FEW_RECALLED,
            shown={*skip, request.reply_key},
            before=before,
        )
        limit = strategy.most_passages if asks else FEW_PASSAGES
        return found, await self.knowledge.search(
            character.id, request.text, found.vector, limit=limit
        )

    def _near(self, request: TurnRequest) -> Mapping[str, Character]:
        """Of a large cast, only those who have spoken or share a speaker's name."""
        is_small = len(self.cast) <= SMALL_CAST
        if is_small and not self.cast.of_communities:
            return self.cast
        turns = (*request.talk, *request.said)
        ids = {request.character.id, *(t.speaker_id.removeprefix(character_id("")) for t in turns)}
        if is_small:
            return self.cast.including(ids)
        ids |= {each.id for each in map(self.cast.find, {t.speaker for t in turns}) if each}
        return {id_: self.cast[id_] for id_ in sorted(ids) if id_ in self.cast}


def _set_aside(request: TurnRequest) -> list[StoredTurn]:
    """The window's turns from before a `/reset`. Askers can still recall what they told."""
    cleared = [*filter(request.is_cleared, request.window)]
    if cleared and is_a_question(request.unaddressed):
        return [
            t
            for t in cleared
            if t.speaker_id not in request.callers or has_flag(t.text, TurnFlag.ONLY_ASKS)
        ]
    return cleared


def _fit_to_show(
    found: RecallResult, request: TurnRequest, blocked: Collection[str]
) -> RecallResult:
    """Chatter is not recalled past a `/reset`, nor if it shows distress."""

    def is_unfit(turn: StoredTurn) -> bool:
        was_reset = turn.room == request.place.room and request.is_cleared(turn)
        return turn.chatter and (was_reset or turn.in_distress)

    return replace(
        found,
        turns=[each for each in found.turns if not is_unfit(each.turn)],
        profile=[fact for fact in found.profile if fact.sources[-1].key not in blocked],
        wishes=[wish for wish in found.wishes if wish.sources[-1].key not in blocked],
        episodes=[episode for episode in found.episodes if episode.id not in blocked],
    )


def _texts_in(found: RecallResult) -> Iterator[str]:
    yield from (each.turn.text for each in found.turns)
    yield from (fact.claim.words for fact in (*found.profile, *found.wishes))
    yield from (episode.summary or "" for episode in (*found.summary, *found.episodes))


def _zone_told(found: RecallResult) -> ZoneInfo | None:
    """As in "my time zone is Tokyo"."""
    for fact in found.profile:
        if fact.claim.subject.replace(" ", "") == "mytimezone":
            with suppress(InvalidValue):
                return zone_named(fact.claim.object)
    return None
