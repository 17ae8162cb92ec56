"""What a character makes of a message before it answers: its pictures and its feeling."""

import asyncio
import logging
import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import takewhile

from memekin.core.clock import Clock, day_of
from memekin.core.errors import MemekinError, ModelError, PromptFiltered
from memekin.core.messages import Picture
from memekin.emotion.mood import USUAL_READINESS, MoodAndAffinity, MoodStore, is_insult
from memekin.memory.memory import Memory
from memekin.memory.turns import StoredTurn, character_id
from memekin.memory.vectors import Vectorizer
from memekin.runtime.prompt.text import Labels
from memekin.runtime.records.turns import TurnRequest
from memekin.runtime.tools.hooks import Hooks
from memekin.runtime.turn.guards import Guards, wants_the_truth
from memekin.spending.caps import CapReached, Purpose
from memekin.spending.models import MeteredModel, MeteredModels
from memekin.vision.summary import (
    PictureSummary,
    description_in,
    description_prompt,
    look,
    same_picture,
)

HESITATION = 8
"""In burst waits, for each unit of readiness that it lacks."""
ADMITTED = "You have just told them that you are an AI. Do not repeat or deny it: answer the rest."
MOST_PICTURES = 3
"""For one reply, those in the message that it quotes included."""
MOST_AT_ONCE = 2
"""Each holds one of the threads that recall and the store share."""
FETCH_SECONDS = 25
LONGEST_QUOTE = 300
JUST_POSTED = timedelta(minutes=15)
BLIND_FOR = timedelta(minutes=30)
_PLACEHOLDER = re.compile(r"\[an? (picture|GIF|sticker|card|video|file)\]")

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, kw_only=True)
class Perception:
    burst_wait: float
    clock: Clock
    guards: Guards
    hooks: Hooks
    images: "ImageDescriber"
    moods: MoodStore
    vectors: Vectorizer

    async def perceive(self, request: TurnRequest) -> TurnRequest:
        """The request with its pictures described, the character's mood, and what plugins add."""
        request = await self._feel(await self.images.see(request))
        if request.sulks or request.stance is None:
            return request
        lack = USUAL_READINESS - request.stance.readiness
        if request.stance.is_moved and lack > 0 and not request.is_awaited:
            await self.clock.sleep(min(self.burst_wait, 1) * HESITATION * lack)
        if wants_the_truth(request):
            request = replace(request, hints=(*request.hints, ADMITTED))
        return await self.hooks.with_context(request)

    async def _feel(self, request: TurnRequest) -> TurnRequest:
        """Recall needs the same vector, so it costs nothing here."""
        character, key, said = request.character, request.mood_key, request.said
        is_gentle = await self.guards.is_gentle_with(request)
        if len(request.callers) > 1 and not is_gentle:  # nobody's words may count as another's
            return replace(request, stance=await self.moods.stance(replace(key, person="")))
        if request.internal and not is_gentle:  # the words have had their effect already
            return replace(request, stance=await self.moods.stance(key))
        _, reading = await self.vectors.read(request.text, [character.id])
        if len(said) == 1:  # a burst's lines are read one by one when they are stored
            said = [replace(said[0], emotions=tuple(sorted(reading.labels)))]
        if is_gentle:
            at_rest = MoodAndAffinity.at_rest(character.temperament)
            return replace(request, said=said, stance=at_rest, is_gentle=True)
        if request.message.author.is_bot:
            return replace(request, said=said, stance=await self.moods.stance(key))
        stance, update = await self.moods.after_message(
            key, reading, remembers=character.memory.lasting
        )
        sulks = is_insult(reading) and stance.has_had_enough and not (key.alone or request.by_owner)
        return replace(request, said=said, stance=stance, mood_update=update, sulks=sulks)


@dataclass(frozen=True, slots=True)
class _DescribedPicture:
    words: str
    signature: str | None = None
    jpeg: bytes | None = None
    """Only if the model saw it."""


class ImageDescriber:
    def __init__(self, models: MeteredModels, memory: Memory, clock: Clock) -> None:
        self._models = models
        self._memory = memory
        self._clock = clock
        self._slots = asyncio.Semaphore(MOST_AT_ONCE)
        self._blind_until: dict[MeteredModel, datetime] = {}
        self._have_seen: set[MeteredModel] = set()

    async def see(self, request: TurnRequest) -> TurnRequest:
        """The request with its pictures described. One that cannot be seen is said to be so."""
        quote = request.quote
        groups = [*request.pictures, quote.pictures if quote else ()]
        if not any(groups):
            return await self._see_posted(request)
        earlier = await self._memory.pictured(request.place, request.character.id)
        earlier = [turn for turn in earlier if turn.key not in {said.key for said in request.said}]
        seen: list[list[_DescribedPicture]] = []
        for number, group in enumerate(groups):
            wanted = group[: MOST_PICTURES - sum(map(len, seen))]
            before = earlier if number < len(request.said) else []  # a quoted one is no repost
            with request.typing():
                seen.append([await self._see(each, request, before) for each in wanted])
        said = [
            replace(
                turn,
                text=_described(turn.text, found),
                pictures=tuple(each.signature for each in found if each.signature),
            )
            for turn, found in zip(request.said, seen, strict=False)
        ]
        return replace(
            request,
            said=said,
            quote=quote and replace(quote, text=_described(quote.text, seen[-1])),
            in_view=tuple(each.jpeg for found in seen for each in found if each.jpeg),
        )

    async def _see_posted(self, request: TurnRequest) -> TurnRequest:
        """Pictures that were posted just before the message, and that it may well be about."""
        turns, seen, hints = _just_posted(request), list[_DescribedPicture](), []
        for turn in turns:
            with request.typing():
                wanted = turn.unseen[: MOST_PICTURES - len(seen)]
                found = [await self._see(picture, request, []) for picture in wanted]
            name = Labels({}).of(turn.speaker_id, turn.speaker)
            hints += [f"{name} has just posted {each.words}." for each in found]
            seen += found
        if not seen:
            return request
        in_view = tuple(each.jpeg for each in seen if each.jpeg)
        return replace(request, hints=(*request.hints, *hints), in_view=in_view)

    async def _see(
        self, picture: Picture, request: TurnRequest, earlier: list[StoredTurn]
    ) -> _DescribedPicture:
        what = f"a {picture.kind}" + (f" named {_quoted(picture.label)}" if picture.label else "")
        if (platform := request.platform) is None:
            return _DescribedPicture(f"[{what}]")
        try:
            async with self._slots:
                data = await asyncio.wait_for(platform.fetch(picture), FETCH_SECONDS)
                sight = await asyncio.to_thread(look, data)
        except (MemekinError, TimeoutError) as error:
            log.info("A %s could not be seen. %s", picture.kind, error)
            return _DescribedPicture(f"[{what} that did not load]")
        # An emoji's name says what it shows, and using one again is no repost.
        is_emoji = picture.kind == "custom emoji"
        shows = "" if is_emoji else await self._shows(sight, request)
        is_posted = picture.kind in ("picture", "GIF")
        details = (
            shows and f"showing {_quoted(shows)}",
            sight.caption and f"with the words {_quoted(sight.caption)}",
            not shows and sight.colours and f"mostly {' and '.join(sight.colours[:2])}",
            is_posted and _repost(sight, earlier, request),
        )
        words = ", ".join(str(part) for part in (what, *details) if part)
        return _DescribedPicture(
            f"[{words}]", sight.signature if is_posted else None, sight.jpeg if shows else None
        )

    async def _shows(self, sight: PictureSummary, request: TurnRequest) -> str:
        """Servers refuse pictures in many ways, so until one is seen a failure is blindness.

        A content filter objects to that picture alone.
        """
        model, now = self._models.of(request.character), self._clock.now()
        if not model.may_see or now < self._blind_until.get(model, now):
            return ""
        try:
            completion = await model.for_reply(
                description_prompt(sight), request.charge(Purpose.PICTURE)
            )
        except CapReached:
            return ""
        except ModelError as error:
            log.warning("A picture is read without the model. %s", error)
            if model not in self._have_seen and not isinstance(error, PromptFiltered):
                self._blind_until[model] = self._clock.now() + BLIND_FOR
            return ""
        self._have_seen.add(model)
        return description_in(completion)


def _just_posted(request: TurnRequest) -> list[StoredTurn]:
    """Since the character last spoke, the newest first: the asker's own, or the very last line."""
    if not [turn for turn in request.window if turn.unseen]:
        return []
    if request.quote or request.internal or request.is_small_talk or len(request.callers) > 1:
        return []
    own, since = character_id(request.character.id), request.message.at - JUST_POSTED
    return [
        turn
        for turn in takewhile(lambda turn: turn.speaker_id != own, reversed(request.talk))
        if turn.unseen and turn.at > since and turn.account == request.message.account
        if turn.speaker_id in request.callers or turn is request.talk[-1]
    ]


def _repost(sight: PictureSummary, earlier: list[StoredTurn], request: TurnRequest) -> str:
    alike = [t for t in earlier if any(same_picture(sight.signature, s) for s in t.pictures)]
    if not alike:
        return ""
    first = min(turn.at for turn in alike)
    return f"a repost: it was posted here before, on {day_of(request.local(first))}"


def _described(text: str, seen: list[_DescribedPicture]) -> str:
    own = "" if seen and _PLACEHOLDER.fullmatch(text) else text
    return " ".join(filter(None, (own, *(each.words for each in seen))))


def _quoted(text: str) -> str:
    """In quotes that it cannot close, so that no fact or wish is taken from it."""
    return '"{}"'.format(" ".join(re.sub(r'["“”`]', "'", text[:LONGEST_QUOTE]).split()))
