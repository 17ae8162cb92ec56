"""The work that actions left for later: into the inbox when it is due, and carried out there."""

import json
from dataclasses import dataclass, replace
from functools import partial

from memekin.characters import Cast
from memekin.core.clock import microseconds
from memekin.core.errors import BadArguments
from memekin.core.platform import Platform
from memekin.runtime.acting.belongings import ERRANDS, WAITING, Errand
from memekin.runtime.acting.context import Services
from memekin.runtime.acting.deeds import Deed
from memekin.runtime.acting.herald import Herald
from memekin.runtime.acting.performer import Performer
from memekin.runtime.attendance import Attendance
from memekin.runtime.cue import Cue, Words
from memekin.runtime.events import Event, Impulse, Urge
from memekin.runtime.exchanges import Exchange, member_turn, parts_of, reply_turn, traces_of
from memekin.runtime.house_rules import HouseRules
from memekin.runtime.inbox import INBOX
from memekin.runtime.sightings import Heard
from memekin.runtime.traces import Outcome, Verdict

PING_CHARACTERS = 25
REASON = "something that this person had asked for was due"


@dataclass(frozen=True, slots=True, kw_only=True)
class Errands:
    attendance: Attendance
    cast: Cast
    herald: Herald
    performer: Performer
    rules: HouseRules
    services: Services

    async def due(self) -> list[str]:
        """Put what is due in the inbox, and return its rooms. A hush or a pause puts it off."""
        store, rooms = self.services.store, []
        for errand in await self.overdue():
            account = self.attendance.accounts.get(errand.message.account)
            if not (account and account.online) or await self._is_put_off(errand):
                continue
            if not self.attendance.admits(errand.message):
                await store.write(ERRANDS.delete(errand.id))
                continue
            await store.write(INBOX.put(self.event_of(errand)), durable=True)
            await store.amend(ERRANDS, errand.id, partial(replace, queued=True))
            rooms.append(errand.message.room.id)
        return rooms

    async def overdue(self) -> list[Errand]:
        now = microseconds(self.services.clock.now())
        return (await self.services.store.all(ERRANDS, WAITING, from_rank=-now))[::-1]

    def event_of(self, errand: Errand) -> Event:
        impulse, first = Impulse(Urge.ERRAND, errand.character, REASON), errand.message
        clock = self.services.clock
        return Event.of(impulse, errand.id, first.account, first.room, first.author, clock)

    async def carry_out(self, heard: Heard) -> Exchange:
        """With no model, so that it is on time whatever the model and the limits do."""
        account = self.attendance.accounts[heard.message.account]
        cue, words, exchange = await self.run(heard, account.platform)
        if cue is None or not words:
            return exchange
        # Where it can, it replies to the message that asked for it.
        message = replace(cue.message, text="…" * bool(cue.message.ref))
        limit, persona = account.platform.text_limit - PING_CHARACTERS, cue.character.persona
        crowded = cue.place.owner is None
        first, *rest = parts_of(
            words.text, message, limit, persona, crowded=crowded, file=words.picture
        )
        first = replace(first, pings=message.author.id * crowded)
        return replace(exchange, account=account.id, parts=(first, *rest))

    async def run(
        self, heard: Heard, platform: Platform | None = None
    ) -> tuple[Cue | None, Words, Exchange]:
        """The exchange has all but its parts."""
        services = self.services
        errand = await services.store.get(ERRANDS, heard.message.id)
        if errand is None or errand.character not in self.cast:
            verdict = Verdict.silent("it was called off, or its character has gone")
            return None, Words(), Exchange(traces=traces_of([heard], verdict), errand=heard.id)
        cue = await self._cue(errand, heard, platform)
        deed = await self._deed(errand, cue)
        words, reply = await self.herald.announce(deed, cue), None
        if words and not deed.effects.recalled.confided and await services.remembers(cue):
            basis, text = deed.effects.recalled, words.remembered
            reply = reply_turn(
                cue.character, text, cue.place, cue.said, basis, "neutral", services.clock
            )
        outcome = Outcome.REPLIED if words else Outcome.SILENT
        verdict = Verdict(outcome=outcome, reason=REASON, character=errand.character, tellable=True)
        traces, key = traces_of([heard], verdict), cue.said[0].key
        return cue, words, Exchange(traces=traces, reply=reply, journal=key, errand=errand.id)

    async def _is_put_off(self, errand: Errand) -> bool:
        hushed = (await self.rules.of(errand.message.room)).hushed
        return hushed or await self.attendance.pauses.has(errand.character)

    async def _cue(self, errand: Errand, heard: Heard, platform: Platform | None) -> Cue:
        message = replace(errand.message, id=errand.id)
        place = await self.services.memory.rooms.place(message.room, message.author.id)
        return Cue(
            character=self.cast[errand.character],
            place=place,
            message=message,
            said=[member_turn(heard, place, (errand.character,), self.services.clock.tick())],
            reason=REASON,
            platform=platform,
            impulse=heard.events[0].impulse,
        )

    async def _deed(self, errand: Errand, cue: Cue) -> Deed:
        if earlier := await self.performer.earlier(cue):
            return earlier[0]
        problem = "Its plugin is not loaded."
        if action := self.services.actions.get(errand.action):
            try:
                return await self.performer.perform(action, json.loads(errand.arguments), cue)
            except BadArguments:
                problem = "The arguments that its plugin gave do not fit it."
        text = f"The action {errand.action} was due, and could not be run. {problem}"
        self.services.alert(f"errand {errand.action}", text)
        result = "Something that you asked for was due now, and could not be done."
        return Deed(action=errand.action, arguments="{}", result=result, failed=True)
