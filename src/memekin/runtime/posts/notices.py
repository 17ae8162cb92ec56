"""Who hears of a post afterwards: the owner and the staff room, or the character's memory."""

import logging
from dataclasses import dataclass, replace
from datetime import timedelta

from memekin.config.settings import Settings
from memekin.core.alerts import Alert
from memekin.core.clock import Clock
from memekin.core.errors import PlatformError, RetryLater, RoomGone
from memekin.core.messages import Button, Part, Room
from memekin.core.platform import LONGEST_CAPTION, platform_of
from memekin.core.text import plain_name, printable, translatable
from memekin.languages import ENGLISH, Catalogues, tr
from memekin.languages.phrases import date_of
from memekin.memory.memory import Memory
from memekin.memory.turns import StoredTurn, character_id
from memekin.runtime.accounts import Account
from memekin.runtime.commands.command import CommandAnswer
from memekin.runtime.phrasing.questions import QUESTION_LASTS, asks_the_room
from memekin.runtime.posts.descriptions import OUTCOMES, name_of
from memekin.runtime.posts.destinations import Destination, Destinations, NoDestination
from memekin.runtime.posts.post_log import Post, PostState, short_id
from memekin.runtime.records.exchanges import SENT, Sent
from memekin.runtime.records.room_state import EVERYBODY, RECENT_CHARACTERS, ActiveCharacter
from memekin.runtime.records.splitting import split
from memekin.schedule.schedules import Target
from memekin.schedule.zones import zone_named
from memekin.spending.quotas import RateLimiter
from memekin.store import Store

MOST_TRIES = 12
SAME_TROUBLE_AFTER = timedelta(hours=12)
TROUBLES = {
    PostState.MISSED: OUTCOMES[PostState.MISSED],
    PostState.FAILED: translatable("{post} could not be made."),
    PostState.UNKNOWN: OUTCOMES[PostState.UNKNOWN],
}

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class PostNotifier:
    limiter: RateLimiter
    clock: Clock
    memory: Memory
    settings: Settings
    store: Store
    destinations: Destinations
    alert: Alert | None
    """Stands in for the staff room, where there is none."""
    catalogues: Catalogues

    async def tell(self, post: Post) -> Post:
        """Doing so twice is harmless."""
        try:
            if post.state is PostState.POSTED:
                await self._remember(post)
            else:
                language = await self.memory.members.language_of(self.settings.owner)
                with self.catalogues.speaking(language):
                    await self._tell_the_owner(post)
        except (PlatformError, NoDestination) as error:
            if isinstance(error, RetryLater) and post.tries < MOST_TRIES:
                wait = max(post.pause, timedelta(seconds=error.after or 0))
                return replace(post, wake=self.clock.now() + wait, tries=post.tries + 1)
            who = "Memory" if post.state is PostState.POSTED else "The staff room"
            log.error("%s was not told of %s. %s", who, post, error)
        wake = self.clock.now() if post.state.is_final else post.deadline
        return replace(post, untold=False, wake=wake)

    async def is_staff_room(self, room: Room, account: Account) -> bool:
        """A chat may be named by its handle, or by an id that it no longer has."""
        if self.settings.staff_room is None or room.id == self.settings.staff_room:
            return self.settings.staff_room is not None
        staff = Target.parse(self.settings.staff_room)
        if staff.platform != platform_of(room.id):
            return False
        try:
            return (await account.platform.room_at(staff.chat)).id == room.id
        except PlatformError:
            return False

    def draft(self, post: Post) -> CommandAnswer:
        is_meme = post.words.picture and not post.words.text
        question = tr("The new caption, as: top | bottom") if is_meme else tr("The new text")
        buttons = (
            Button(tr("Approve"), f"/approve {post.handle}"),
            Button(tr("Edit"), f"/edit {post.handle}", asks=question),
            Button(tr("Redo"), f"/redo {post.handle}"),
            Button(tr("Reject"), f"/reject {post.handle}"),
        )
        back = tr("Not sent.") + f" {post.reason}\n\n" if post.reason else ""
        heading = tr("Draft of {post}:", post=self._named(post))
        text = f"{back}{heading}\n\n{post.words.text}".strip()
        return CommandAnswer(text, post.words.picture, buttons)

    async def _tell_the_owner(self, post: Post) -> None:
        if post.state is PostState.DRAFT:
            if post.reason:
                log.warning("%s was not sent. %s", post, printable(post.reason))
            log.info("%s is a draft. To send it: memekin posts approve %s", post, post.id)
            await self._tell_the_staff(post, self.draft(post))
        elif post.state not in TROUBLES:
            log.info(
                "%s: %s. %s", post, post.state, printable(post.reason or post.words.remembered)
            )
        else:
            with Catalogues().speaking(ENGLISH):
                text = self._trouble(post)
            log.warning("%s", printable(text))
            if await self._is_news(post):
                if self.alert and self.settings.staff_room is None:
                    self.alert(f"post {post.id}", text)
                await self._tell_the_staff(post, CommandAnswer(self._trouble(post)))

    def _trouble(self, post: Post) -> str:
        return f"{tr(TROUBLES[post.state], post=self._named(post))} {post.reason}"

    async def _is_news(self, post: Post) -> bool:
        """A schedule that keeps failing in one way does not fill the staff room."""
        paused = bool(await self.destinations.schedules.paused(post.entry))
        until = self.clock.now() + SAME_TROUBLE_AFTER
        who, what = f"schedule {post.entry.id}", f"{post.state} {paused}"
        return await self.limiter.is_news(who, post.id, what, until)

    async def _tell_the_staff(self, post: Post, notice: CommandAnswer) -> None:
        if self.settings.staff_room is None:
            return None
        staff = Target.parse(self.settings.staff_room)
        failure: Exception = NoDestination(f"There is no {staff.platform} account to reach it.")
        for account in await self.destinations.accounts_for(staff):
            try:
                destination = Destination(account, await account.platform.room_at(staff.chat))
                return await _send(
                    notice, destination, f"{post.handle} {post.state} {post.deadline}"
                )
            except RoomGone as error:  # another of the owner's bots may be in it
                failure = error
        raise failure

    async def _remember(self, post: Post) -> None:
        """As its own turn in the room, so that a reply to it has context."""
        destination, id_ = await self.destinations.of(post), post.entry.character
        at, key = post.sent_at or post.at, ""
        if destination.account.platform.rules.remembers_posts:
            place = await self.memory.rooms.place(destination.room, str(post.entry.schedule.to))
            turn = StoredTurn(
                id=f"post/{post.id}",
                room=place.room,
                audience=place.audience,
                heard_by=(id_,)
                if place.owner
                else tuple(sorted({id_, *destination.account.characters})),
                order=self.clock.tick(),
                at=at,
                speaker_id=character_id(id_),
                speaker=self.destinations.character_of(post.entry).name,
                text=post.words.remembered,
                by_bot=True,
                emotions=(post.face,),
            )
            key = turn.key
        sent = Sent(post.message, id_, key, at, destination.account.id, destination.room.id)
        await self.store.write(SENT.put(sent if key else replace(sent, text=post.words.remembered)))
        if key:
            await self.memory.record([turn])
            if not place.owner and asks_the_room(post.words.text):
                until = self.clock.now() + QUESTION_LASTS
                asking = ActiveCharacter(destination.room.id, EVERYBODY, id_, until, turn.order)
                await self.store.write(RECENT_CHARACTERS.put(asking))
        log.info("%s was sent.", post)

    def _named(self, post: Post) -> str:
        zone = zone_named(post.entry.schedule.timezone or self.settings.timezone)
        at = post.at.astimezone(zone)
        date = date_of(at, "MMMEd") or f"{at:%a %d %b}"
        return f"{self.with_its_room(post)} ({date} {at:%H:%M})"

    def with_its_room(self, post: Post) -> str:
        """With the room's name after its id, where that is known."""
        name = self.memory.rooms.names_at_hand.get(str(post.entry.schedule.to))
        return name_of(post, plain_name(name) if name else "")


async def _send(notice: CommandAnswer, destination: Destination, name: str) -> None:
    platform = destination.account.platform
    pieces = split(notice.text, LONGEST_CAPTION if notice.file else platform.text_limit)
    for number, piece in enumerate(pieces, 1):
        part = Part(f"n{short_id(f'{name} {number}')}", destination.room, piece)
        if number == len(pieces):
            part = replace(part, file=notice.file, buttons=notice.buttons)
        await destination.wait_for_a_turn()
        await platform.send(part)
