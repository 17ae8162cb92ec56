"""Where a post goes, through which account, and whether it is welcome there."""

from collections.abc import Mapping
from dataclasses import dataclass

from memekin.characters import Cast, Character
from memekin.config.sections import Mode
from memekin.core.errors import MemekinError
from memekin.core.messages import Room
from memekin.core.platform import platform_of
from memekin.memory.rooms import ROOMS
from memekin.runtime.accounts import Account
from memekin.runtime.posts.post_log import CharacterSchedule, Post
from memekin.runtime.posts.schedules import ScheduleRegistry
from memekin.runtime.records.room_settings import RoomSettingsStore
from memekin.runtime.records.room_state import FlagSet
from memekin.schedule.schedules import PostForm, Target
from memekin.spending.x_bill import BilledItem, XBill
from memekin.store import Store


class PostNotAllowed(MemekinError):
    """Somebody has asked for silence. The text says how."""


class NoDestination(MemekinError):
    """There is no character to make a post, or no account to send it."""


@dataclass(frozen=True, slots=True)
class Destination:
    account: Account
    room: Room

    async def wait_for_a_turn(self) -> None:
        if self.account.pacer:
            await self.account.pacer.wait(self.account.platform.rates(self.room))


@dataclass(frozen=True, slots=True, kw_only=True)
class Destinations:
    accounts: Mapping[str, Account]
    cast: Cast
    pauses: FlagSet
    schedules: ScheduleRegistry
    room_settings: RoomSettingsStore
    store: Store

    def character_of(self, entry: CharacterSchedule) -> Character:
        if entry.character not in self.cast:
            raise NoDestination(
                f"{entry.character} is not in the cast. `memekin check` may say why."
            )
        return self.cast[entry.character]

    async def accounts_for(self, to: Target, character: str | None = None) -> list[Account]:
        """Those that are known to be in the room come first."""
        found = [
            account
            for account in self.accounts.values()
            if platform_of(account.id) == to.platform
            and (character is None or character in account.characters)
        ]
        if len(found) > 1 and (known := await self.store.get(ROOMS, str(to))):
            found.sort(key=lambda account: account.id not in known.accounts)
        return found

    async def account_of(self, entry: CharacterSchedule) -> Account | None:
        found = await self.accounts_for(entry.schedule.to, entry.character)
        return min(found, key=lambda account: account.id != entry.account, default=None)

    async def sender_of(self, entry: CharacterSchedule) -> Account:
        if account := await self.account_of(entry):
            return account
        platform = entry.schedule.to.platform
        raise NoDestination(f"No {platform} account has {entry.character}. Add one to `accounts`.")

    async def of(self, post: Post) -> Destination:
        """Raises `NoDestination` or `PlatformError`."""
        account = self.accounts.get(post.account) or await self.sender_of(post.entry)
        return Destination(account, await account.platform.room_at(post.entry.schedule.to.chat))

    async def why_paused(self, entry: CharacterSchedule) -> str:
        """Empty if neither the character nor the schedule is."""
        if await self.pauses.has(entry.character):
            return f"{entry.character} is paused (memekin wake)."
        if await self.schedules.paused(entry):
            return "Its schedule is paused (memekin posts resume)."
        return ""

    async def check_awake(self, entry: CharacterSchedule) -> None:
        if reason := await self.why_paused(entry):
            raise PostNotAllowed(reason)

    async def check_funds(self, entry: CharacterSchedule, destination: Destination) -> None:
        """Raises `OverBudget`, so that no model is paid for what cannot be posted."""
        if (settings := destination.account.settings) and settings.platform == "x":
            pictures = [BilledItem.PICTURE] * (entry.schedule.form is PostForm.MEME)
            await XBill(self.store, self.schedules.clock, settings).afford(
                BilledItem.POST, *pictures
            )

    async def welcoming(self, post: Post) -> Destination:
        """Also raises `PostNotAllowed`."""
        await self.check_awake(post.entry)
        destination = await self.of(post)
        settings = await self.room_settings.of(destination.room)
        if settings.hushed:
            raise PostNotAllowed("The room is hushed (/hush off).")
        if settings.mode is Mode.OFF:
            raise PostNotAllowed("The room's mode is off (/setup).")
        if not settings.has_in_cast(post.entry.character):
            raise PostNotAllowed(f"{post.entry.character} is not in the room's cast (/setup).")
        return destination
