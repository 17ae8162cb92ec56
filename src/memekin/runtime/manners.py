"""What keeps a character from speaking although it has cause to."""

from dataclasses import dataclass
from datetime import timedelta

from memekin.core.clock import Clock
from memekin.core.messages import Action, Message, Room, Visibility
from memekin.core.social import Mode
from memekin.runtime.agenda import Agenda
from memekin.runtime.attendance import Attendance
from memekin.runtime.events import Impulse, Urge
from memekin.runtime.house_rules import Rules
from memekin.runtime.marks import Mark, Marks
from memekin.runtime.traces import TRACES, Outcome, Verdict
from memekin.safety.earnest import in_distress
from memekin.store import Store

STOP, RESUME = "stop", "resume"
"""The commands as which a sparing platform hands over a person's wish for no more replies."""
SPARING_REPLIES_A_DAY = 5
"""To one person. Nothing there tells a bot from a human, so this also ends their loops."""
TRACES_READ = 200
SOLEMN_FOR = timedelta(hours=1)

OFF = Verdict.silent("the cast is switched off in this room", tellable=True)
HUSHED = Verdict.silent("the room is hushed", tellable=True)
IGNORED = Verdict.silent("a moderator has the cast ignore this person")


@dataclass(frozen=True, slots=True)
class Manners:
    attendance: Attendance
    stops: Marks
    solemn: Marks
    store: Store
    clock: Clock

    def is_sparing(self, message: Message) -> bool:
        return self.attendance.accounts[message.account].platform.sparing

    async def note_distress(self, message: Message) -> None:
        in_a_group = message.room.visibility is not Visibility.DIRECT
        by_a_member = message.action is Action.SAID and not message.author.is_bot
        if in_a_group and by_a_member and in_distress(message.text):
            await self.solemn.add(Mark(message.room.id, self.clock.now() + SOLEMN_FOR))

    async def is_solemn(self, room: Room) -> bool:
        """Somebody there was in distress a short while ago, so nothing is said unasked."""
        return await self.solemn.has(room.id)

    async def against_answering(self, message: Message, rules: Rules) -> Verdict | None:
        if self.is_sparing(message):
            return await self._against_spending(message)
        verdict = against_speaking(message, rules)
        needs_help = verdict and not message.author.is_bot and in_distress(message.text)
        return None if needs_help and rules.mode is not Mode.OFF else verdict

    def against_acting_on(
        self, impulse: Impulse, message: Message, agenda: Agenda
    ) -> Verdict | None:
        if verdict := against_speaking(message, agenda.rules):
            return verdict
        if impulse.character not in self.attendance.on(message.account, agenda.rules):
            reason = f"{impulse.character} is no longer in this room"
        elif impulse.urge is Urge.BANTER and agenda.bursts:
            reason = "a member's call comes before banter"
        elif impulse.urge is Urge.REVIVAL and not (
            agenda.pulse and agenda.pulse.revived and len(agenda.messages) == 1
        ):
            reason = "the room is no longer quiet, or no longer open"
        else:
            return None
        return Verdict.silent(reason, tellable=True)

    async def heed(self, wish: str, person: str) -> Verdict:
        """The mark names no `person`, so that it outlasts their being forgotten."""
        await (self.stops.add(Mark(person)) if wish == STOP else self.stops.remove(person))
        return Verdict.silent(f"this person asked the account to {wish} replying")

    async def _against_spending(self, message: Message) -> Verdict | None:
        if await self.stops.has(message.author.id):
            return Verdict.silent("this person has asked for no more replies")
        since = self.clock.now() - timedelta(days=1)
        traces = await self.store.newest(TRACES, ("room", message.room.id), limit=TRACES_READ)
        replies = sum(t.received > since and t.verdict.outcome is Outcome.REPLIED for t in traces)
        if replies >= SPARING_REPLIES_A_DAY:
            return Verdict.silent("this person has had their replies for the day")
        return None


def against_speaking(message: Message, rules: Rules) -> Verdict | None:
    """What the room's moderators have ordered."""
    if rules.mode is Mode.OFF:
        return OFF
    if message.author.id in rules.ignored:
        return IGNORED
    return HUSHED if rules.hushed else None
