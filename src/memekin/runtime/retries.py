"""`/retry`: a member's last reply is taken back, and its character answers again."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

from memekin.core.clock import Clock
from memekin.core.messages import Message
from memekin.memory.memory import Memory
from memekin.runtime.accounts import Account
from memekin.runtime.events import Event, Impulse, Urge
from memekin.runtime.retracting import Retractions
from memekin.runtime.traces import TRACES, Outcome
from memekin.store import Store

WITHIN = timedelta(hours=1)
TRACES_READ = 100


@dataclass(frozen=True, slots=True, kw_only=True)
class Retries:
    accounts: Mapping[str, Account]
    clock: Clock
    memory: Memory
    retractions: Retractions
    store: Store

    async def begin(self, command: Message) -> Event | None:
        """None if the author has had no reply here lately, nor one that failed."""
        place = await self.memory.rooms.place(command.room, command.author.id)
        window = await self.memory.latest(place)
        theirs = {turn.id: turn for turn in window if turn.speaker_id == command.author.id}
        for trace in await self.store.newest(TRACES, ("room", command.room.id), limit=TRACES_READ):
            said, character = theirs.get(trace.message), trace.verdict.character
            if not (said and character) or trace.verdict.outcome is Outcome.REACTED:
                continue
            account = self._voice_of(character, trace.account, command.account)
            if account is None or command.at - trace.said > WITHIN:
                return None
            old = next((turn for turn in window if said.key in turn.answers), None)
            if old:
                await self.retractions.retract(old, command.room, self.accounts)
            keys = old.answers if old else (said.key,)
            impulse = Impulse(Urge.RETRY, character, "asked to try again", keys)
            id_ = f"{command.id}/retry"
            return Event.of(impulse, id_, account, command.room, command.author, self.clock)
        return None

    def _voice_of(self, character: str, *preferred: str) -> str | None:
        accounts = (
            self.accounts[id_] for id_ in (*preferred, *self.accounts) if id_ in self.accounts
        )
        return next((each.id for each in accounts if character in each.characters), None)
