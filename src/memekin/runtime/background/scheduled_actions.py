"""The work that actions left for later: into the inbox when it is due, and carried out there."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from memekin.characters import Cast
from memekin.core.clock import microseconds
from memekin.core.errors import BadArguments
from memekin.core.messages import Message
from memekin.core.platform import Platform
from memekin.core.reasons import Reason
from memekin.languages import tr
from memekin.runtime.accounts import Account
from memekin.runtime.records.action_log import ActionResult
from memekin.runtime.records.events import INBOX, Event, InternalEvent, InternalKind
from memekin.runtime.records.exchanges import Exchange, member_turn, parts_of, reply_turn, traces_of
from memekin.runtime.records.room_settings import RoomSettingsStore
from memekin.runtime.records.room_state import FlagSet
from memekin.runtime.records.traces import Decision, Outcome
from memekin.runtime.records.turns import TurnRequest
from memekin.runtime.tools.context import PluginServices
from memekin.runtime.tools.data import SCHEDULED_ACTIONS, WAITING, ScheduledAction
from memekin.runtime.tools.executor import ActionExecutor
from memekin.runtime.tools.polls import poll_parts
from memekin.runtime.tools.results import PING_CHARACTERS, ResultFormatter


@dataclass(frozen=True, slots=True, kw_only=True)
class ScheduledActions:
    accounts: Mapping[str, Account]
    pauses: FlagSet
    cast: Cast
    formatter: ResultFormatter
    executor: ActionExecutor
    room_settings: RoomSettingsStore
    services: PluginServices

    async def due(self) -> list[str]:
        """Put what is due in the inbox, and return its rooms. A hush or a pause puts it off."""
        store, rooms = self.services.store, []
        for scheduled_action in await self._overdue():
            account = self.accounts.get(scheduled_action.message.account)
            if not (account and account.online and not account.is_direct) or await self._is_put_off(
                scheduled_action
            ):
                continue
            if not account.admits(scheduled_action.message):
                await store.write(SCHEDULED_ACTIONS.delete(scheduled_action.id))
                continue
            await store.write(INBOX.put(self._event_of(scheduled_action)), durable=True)
            await store.amend(SCHEDULED_ACTIONS, scheduled_action.id, partial(replace, queued=True))
            rooms.append(scheduled_action.message.room.id)
        return rooms

    async def due_for(self, message: Message) -> list[Event]:
        """What is due for its author in its room, where nothing can be sent unasked."""
        asker = message.room.id, message.author.id
        due = await self._overdue()
        return [
            self._event_of(it) for it in due if (it.message.room.id, it.message.author.id) == asker
        ]

    async def _overdue(self) -> list[ScheduledAction]:
        now = microseconds(self.services.clock.now())
        return (await self.services.store.all(SCHEDULED_ACTIONS, WAITING, from_rank=-now))[::-1]

    def _event_of(self, scheduled_action: ScheduledAction) -> Event:
        internal, first = (
            InternalEvent(
                InternalKind.SCHEDULED_ACTION,
                scheduled_action.character,
                Reason.SCHEDULED_ACTION.says(),
            ),
            scheduled_action.message,
        )
        clock = self.services.clock
        return Event.of(
            internal, scheduled_action.id, first.account, first.room, first.author, clock
        )

    async def carry_out(self, event: Event) -> Exchange:
        """With no model, so that it is on time whatever the model and the limits do."""
        services, account = self.services, self.accounts[event.message.account]
        scheduled = await services.store.get(SCHEDULED_ACTIONS, event.message.id)
        if scheduled is None or scheduled.character not in self.cast:
            called_off = Exchange.of([event], Decision.silent(Reason.CALLED_OFF))
            return replace(called_off, scheduled_action=event.message.id)
        request = await self._request(scheduled, event, account.platform)
        result = await self._action_result(scheduled, request)
        content, recalled = await self.formatter.announce(result, request), result.effects.recalled
        decision = replace(Decision.replied(request.kind, scheduled.character), is_public=True)
        poll = poll_parts([result], request.message)
        if content.is_empty and not poll:
            decision = replace(decision, outcome=Outcome.SILENT)
        exchange = Exchange(
            traces=traces_of([event], decision),
            action_log=request.said[0].key,
            scheduled_action=scheduled.id,
        )
        if content.is_empty:
            return replace(exchange, account=account.id, parts=poll)
        character, place = request.character, request.place
        if not recalled.confided and await services.remembers(request):
            text, clock = content.remembered, services.clock
            reply = reply_turn(character, text, place, request.said, recalled, "neutral", clock)
            # Its text may have come from chatter, which is gone by now and cannot be compared.
            mode = (await self.room_settings.of(request.message.room)).mode
            is_brief = not (place.owner or mode.remembers_chatter)
            exchange = replace(exchange, reply=replace(reply, chatter=is_brief))
        # Where it can, it replies to the message that asked for it.
        message = replace(request.message, text="…" * bool(request.message.ref))
        limit, crowded = account.platform.text_limit - PING_CHARACTERS, place.owner is None
        first, *rest = parts_of(
            content.text, message, limit, character.persona, crowded=crowded, file=content.picture
        )
        parts = (replace(first, pings=message.author.id * crowded), *rest, *poll)
        return replace(exchange, account=account.id, parts=parts, picture_note=content.note)

    async def _is_put_off(self, scheduled_action: ScheduledAction) -> bool:
        hushed = (await self.room_settings.of(scheduled_action.message.room)).hushed
        return hushed or await self.pauses.has(scheduled_action.character)

    async def _request(
        self, scheduled_action: ScheduledAction, event: Event, platform: Platform | None
    ) -> TurnRequest:
        message = replace(scheduled_action.message, id=scheduled_action.id)
        place = await self.services.memory.rooms.place(message.room, message.author.id)
        return TurnRequest(
            character=self.cast[scheduled_action.character],
            place=place,
            message=message,
            said=[
                member_turn(event, place, (scheduled_action.character,), self.services.clock.tick())
            ],
            kind=Reason.SCHEDULED_ACTION,
            platform=platform,
            internal=event.internal,
        )

    async def _action_result(
        self, scheduled_action: ScheduledAction, request: TurnRequest
    ) -> ActionResult:
        if earlier := await self.executor.earlier(request):
            return earlier[0]
        problem = "Its plugin is not loaded."
        if action := self.services.actions.get(scheduled_action.action):
            try:
                return await self.executor.perform(
                    action, json.loads(scheduled_action.arguments), request
                )
            except BadArguments:
                problem = "The arguments that its plugin gave do not fit it."
        text = f"The action {scheduled_action.action} was due, and could not be run. {problem}"
        self.services.alert(f"errand {scheduled_action.action}", text)
        result = tr("Something that you asked for was due now, and could not be done.")
        return ActionResult(
            action=scheduled_action.action, arguments="{}", result=result, failed=True
        )
