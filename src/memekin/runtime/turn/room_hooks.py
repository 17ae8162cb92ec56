"""Calling a plugin's hook for a message, a join, a reaction or a vote, and saying its answer."""

import asyncio
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import chain

from memekin.actions.plugins import Hook, Plugin
from memekin.characters import Cast
from memekin.characters.cast import QUIZ
from memekin.characters.character import host_among
from memekin.core.errors import ActionError, MemekinError, StoreUnavailable
from memekin.core.messages import ANSWERED_WITHIN
from memekin.core.reasons import Reason
from memekin.memory.turns import TURNS, StoredTurn, action_id, character_id
from memekin.memory.words import telling_terms
from memekin.runtime.floor.policy import QUIET_AFTER_DISTRESS, RoomPresence
from memekin.runtime.outbox.outbox import Outbox
from memekin.runtime.records.action_log import ActionResult, Provenance
from memekin.runtime.records.events import INBOX, Event, HookCall
from memekin.runtime.records.exchanges import (
    Exchange,
    member_turn,
    parts_of,
    reaction_to,
    reply_turn,
    traces_of,
)
from memekin.runtime.records.room_settings import RoomSettingsStore
from memekin.runtime.records.traces import Decision, Outcome
from memekin.runtime.records.turns import TurnRequest
from memekin.runtime.tools.context import PluginServices
from memekin.runtime.tools.executor import completed
from memekin.runtime.tools.hook_queue import HookQueue
from memekin.runtime.tools.hooks import RESTS_FOR, blame_hook
from memekin.runtime.tools.polls import poll_parts
from memekin.runtime.tools.results import (
    PING_CHARACTERS,
    ResultFormatter,
    outcome_turns,
    with_mention,
)
from memekin.spending.quotas import RateLimiter
from memekin.store import IndexKeys, Table

HOOK_SECONDS = 10
ANSWERS_TO_A_PERSON, ANSWERS_IN_A_ROOM = 6, 15
"""In a minute. Telegram takes 20 in a group, and replies need the rest."""
REPEATS_KNOWN_FOR = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class _Called:
    id: str
    """A keyed digest, which tells nobody who did what."""
    expires: datetime


CALLED = Table("hooks_called", _Called, lambda it: IndexKeys(it.id, expires=it.expires))


@dataclass(frozen=True, slots=True, kw_only=True)
class RoomHooks:
    cast: Cast
    formatter: ResultFormatter
    limiter: RateLimiter
    outbox: Outbox
    presence: RoomPresence
    queue: HookQueue
    room_settings: RoomSettingsStore
    services: PluginServices
    _resting: dict[Hook, float] = field(default_factory=dict)

    async def call(self, event: Event) -> Exchange | None:
        """Its answer, which is in the outbox by then. With none, it leaves no trace."""
        call = event.hook
        assert call is not None
        store, now = self.services.store, self.services.clock.now()
        once = store.digest(event.message.room.id, event.message.id)
        request = None if await store.present(CALLED, [once]) else await self._request(event, call)
        ran = await self._run(call, request) if request else None
        exchange = await self._exchange(event, call, request, ran) if request and ran else None
        if exchange:
            await self.outbox.add(exchange)
        await store.write(
            *([CALLED.put(_Called(once, now + REPEATS_KNOWN_FOR))] if request else []),
            *([] if exchange else [INBOX.delete(event.id)]),
        )
        return exchange

    async def _request(self, event: Event, call: HookCall) -> TurnRequest | None:
        """None if the hook may not hear of it. A vote still counts when late, or in a hush."""
        assert event.internal is not None
        message, clock, memory = event.message, self.services.clock, self.services.memory
        settings = await self.room_settings.of(message.room)
        objection, is_a_vote = settings.objection_to(message), call.hook == "on_vote"
        if objection and not (is_a_vote and objection is Reason.HUSHED):
            return None
        if clock.since(call.arrived) > ANSWERED_WITHIN and not is_a_vote:
            return None
        if not await self._is_wanted(event, call):
            return None
        place = await memory.rooms.place(message.room, message.author.id)
        window = await memory.latest(place)
        if any(_is_recent_distress(turn, event) for turn in window):
            return None
        present = self.presence.on(message.account, settings)
        said = member_turn(event, place, present, clock.tick())
        for key in event.internal.turns:
            turn = await self.services.store.get(TURNS, key)
            if turn is None or turn.audience not in place.audiences:
                return None
            said = turn
        hook, listing = self.queue.hook_for(message.account, call)
        hosts = settings.own_characters * (call.plugin in QUIZ)
        able = [
            id_
            for id_ in (*listing, *hosts)
            if id_ in present and id_ in said.heard_by and id_ in self.cast
            if hook and hook.is_for(self.cast.beside(id_, listing).actions)
            if not await self.presence.pauses.has(id_)
        ]
        if not able:
            return None
        plugin, _ = self.queue.listeners_on(message.account).get(call.plugin, (None, ()))
        character = _speaker(able, event.internal.character, window, plugin)
        return TurnRequest(
            character=self.cast.beside(character, listing),
            place=place,
            message=replace(message, text=said.text or "…" * bool(message.ref)),
            said=[replace(said, heard_by=(character,)) if place.owner else said],
            kind=Reason.HOOK,
            platform=self.presence.accounts[message.account].platform,
        )

    async def _is_wanted(self, event: Event, call: HookCall) -> bool:
        member = await self.services.memory.members.of(event.message.author.id)
        return member.wants_kept(call.arrived) and member.forgotten < call.arrived

    async def _run(self, call: HookCall, request: TurnRequest) -> ActionResult | None:
        (hook, _), clock = self.queue.hook_for(request.message.account, call), self.services.clock
        if not hook or self._resting.get(hook, 0) > clock.monotonic():
            return None
        limit = asyncio.timeout(HOOK_SECONDS)
        try:
            with self.services.context(call.plugin, request) as context:
                context.begin_action(request.text, by_staff=False)
                async with limit:
                    result = await hook.call(
                        context=context, message=request.text, **call.arguments
                    )
            if not isinstance(result, str | None):
                raise MemekinError("It must return a text to say, or `None`.")
        except StoreUnavailable:
            raise
        except ActionError:
            return None
        except Exception as error:  # noqa: BLE001 - a plugin never stops the cast
            if limit.expired():  # or each waiting line would take as long
                self._resting[hook] = clock.monotonic() + RESTS_FOR.total_seconds()
            seconds = HOOK_SECONDS if limit.expired() else None
            blame_hook(self.services, call.plugin, call.hook, error, seconds)
            return None
        ran = ActionResult(action=call.plugin, arguments="{}")
        return await completed(ran, str.__str__(result or "").strip(), context)

    async def _exchange(
        self, event: Event, call: HookCall, request: TurnRequest, ran: ActionResult
    ) -> Exchange | None:
        effects, message, character = ran.effects, request.message, request.character
        if not (ran.result or effects.picture or effects.poll or effects.reaction or effects.notes):
            return None
        account = self.presence.accounts[message.account]
        if account.is_direct or not await self._is_wanted(event, call):
            return None
        if objection := await self._objection(event):
            return Exchange.of([event], Decision.silent(objection))
        content, limit = await self.formatter.announce(ran, request), account.platform.text_limit
        if content.is_empty and not (effects.poll or effects.reaction or effects.notes):
            return Exchange.of([event], Decision.silent(Reason.HOOK_SCREENED))
        parts = parts_of(
            content.text,
            message,
            limit - PING_CHARACTERS,
            character.persona,
            crowded=bool(request.said[0].text) and request.place.owner is None,
            file=content.picture,
        )
        parts = (*with_mention(parts, [ran], message, limit), *poll_parts([ran], message))
        if effects.reaction:
            parts += (reaction_to(message, effects.reaction),)
        outcomes, reply = self._remembered(event, request, ran, content.remembered)
        decision = replace(
            Decision.replied(Reason.HOOK, character.id, hook=call.hook, plugin=call.plugin),
            outcome=Outcome.REACTED if content.is_empty and not effects.poll else Outcome.REPLIED,
            turns=tuple(turn.key for turn in (*outcomes, *filter(None, [reply]))),
            is_public=True,
        )
        return Exchange(
            traces=traces_of([event], decision),
            outcomes=outcomes,
            reply=reply,
            account=account.id,
            parts=parts,
        )

    async def _objection(self, event: Event) -> Reason | None:
        """The room's settings are read again, since the hook may have been slow."""
        message = event.message
        if objection := (await self.room_settings.of(message.room)).objection_to(message):
            return objection
        limits = ((message.author.id, ANSWERS_TO_A_PERSON), (message.room.id, ANSWERS_IN_A_ROOM))
        for whose, most in limits:
            if not await self.limiter.allows(
                "hook", whose, self.services.store.digest(event.id), most
            ):
                return Reason.TOO_MANY_HOOK_LINES
        return None

    def _remembered(
        self, event: Event, request: TurnRequest, ran: ActionResult, text: str
    ) -> tuple[tuple[StoredTurn, ...], StoredTurn | None]:
        """Its notes, and its line as the character's turn.

        A line that repeats chatter goes with it. The quiz's repeats only its own answer.
        """
        assert event.internal is not None
        character, clock, id_ = request.character, self.services.clock, event.message.id
        provenance = ran.effects.recalled | Provenance(sources=event.internal.turns)
        notes = outcome_turns(
            [ran] * bool(ran.effects.notes), request, request.said, provenance, clock
        )
        notes = tuple(replace(note, id=f"{id_}/outcome/{n}") for n, note in enumerate(notes))
        if not text or provenance.confided:
            return notes, None
        reply = reply_turn(
            character, text, request.place, request.said, provenance, "neutral", clock
        )
        said = request.said[0]
        repeats = said.chatter and not telling_terms(text).isdisjoint(telling_terms(said.text))
        is_chatter = (repeats and ran.action not in QUIZ) or not character.memory.lasting
        return notes, replace(reply, id=f"{id_}/reply", chatter=is_chatter)


def _is_recent_distress(turn: StoredTurn, event: Event) -> bool:
    """Others' games go on, but for a while nothing that this person does sets off a plugin."""
    is_theirs = turn.in_distress and turn.speaker_id == event.message.author.id
    return is_theirs and timedelta(microseconds=event.order - turn.received) < QUIET_AFTER_DISTRESS


def _speaker(able: list[str], asked: str, window: list[StoredTurn], plugin: Plugin | None) -> str:
    """Whose poll it is, else the last to have used the plugin, or to have spoken, else the host."""
    actions = {action_id(each.name) for each in plugin.actions} if plugin else set()
    users = (id_ for t in reversed(window) if t.speaker_id in actions for id_ in t.heard_by)
    by_speaker = {character_id(id_): id_ for id_ in able}
    recent = (by_speaker[t.speaker_id] for t in reversed(window) if t.speaker_id in by_speaker)
    return next(filter(able.__contains__, chain([asked], users, recent)), host_among(able))
