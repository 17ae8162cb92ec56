"""Which characters are in a room, and through which of the owner's accounts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from memekin.core.messages import Message, Room, Visibility
from memekin.memory.rooms import ROOMS
from memekin.runtime import access
from memekin.runtime.accounts import Account
from memekin.runtime.house_rules import MOST_REGULARS, Rules
from memekin.runtime.marks import Marks
from memekin.runtime.sightings import Heard
from memekin.store import Store


@dataclass(frozen=True, slots=True)
class Attendance:
    accounts: Mapping[str, Account]
    pauses: Marks
    store: Store

    def on(self, account: str, rules: Rules) -> tuple[str, ...]:
        """An account's characters, less those that the room's moderators left out."""
        characters = self.accounts[account].characters if account in self.accounts else ()
        return tuple(filter(set(rules.cast).__contains__, characters)) if rules.cast else characters

    def is_crowded(self, account: str, rules: Rules) -> bool:
        """Whether any of its characters may be called, but only the room's regulars listen."""
        return not rules.cast and len(self.on(account, rules)) > MOST_REGULARS

    def listening(self, account: str, rules: Rules, called: Sequence[str] = ()) -> Sequence[str]:
        """The account's first characters fill the places that no regular has taken yet."""
        present = self.on(account, rules)
        if not self.is_crowded(account, rules):
            return present
        wanted = dict.fromkeys((*called, *rules.regulars, *present[:MOST_REGULARS]))
        return [id_ for id_ in wanted if id_ in present][:MOST_REGULARS]

    def admits(self, message: Message) -> bool:
        """For what was put by: the owner's lists may have changed since."""
        settings = self.accounts[message.account].settings
        return not (settings and access.refusal(settings, message))

    def hearers(self, heard: Heard, rules: Rules, speaker: str | None = None) -> tuple[str, ...]:
        """A DM is heard by one character, and a group by all whose accounts saw the message."""
        called = (speaker,) if speaker else ()
        if heard.message.room.visibility is Visibility.DIRECT:
            return called
        listening = (self.listening(account, rules, called) for account in heard.accounts)
        return tuple(sorted(set().union(*listening)))

    async def awake_on(
        self, accounts: Iterable[str], rules: Rules, called: Sequence[str] = ()
    ) -> dict[str, str]:
        """The characters who could speak now, each with the first of these accounts that has it."""
        awake: dict[str, str] = {}
        for account in accounts:
            for id_ in self.listening(account, rules, called):
                if self.accounts[account].online and not await self.pauses.has(id_):
                    awake.setdefault(id_, account)
        return awake

    async def awake_in(
        self, room: Room, rules: Rules, called: Sequence[str] = ()
    ) -> dict[str, str]:
        """The same for all the accounts that are in a group, whatever each has seen of it."""
        known = await self.store.get(ROOMS, room.id)
        return await self.awake_on(known.accounts if known else (), rules, called)
