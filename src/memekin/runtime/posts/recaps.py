"""A schedule whose topic is a recap. Its post holds a placeholder, and its words are a turn's.

The recap is made as it is sent, so that members' words reach no draft, staff room or log.
"""

from dataclasses import dataclass, replace

from memekin.core.errors import PlatformError, RetryLater
from memekin.core.platform import platform_of
from memekin.languages import Catalogues
from memekin.memory.turns import TURNS, turn_key
from memekin.runtime.posts.destinations import Destination, Destinations, PostNotAllowed
from memekin.runtime.posts.post_log import Post
from memekin.runtime.posts.prompt import EarlierPost, NoUsablePost, WrittenPost
from memekin.runtime.prompt.catching_up import opted_out
from memekin.runtime.recaps.periods import is_a_recap, since_the_slot_before
from memekin.runtime.recaps.talk import PLACEHOLDER, RECAP_ID
from memekin.runtime.recaps.writer import RecapRequest, RecapWriter
from memekin.runtime.records.room_settings import community_of
from memekin.runtime.records.turns import ReplyContent
from memekin.schedule.schedules import Schedule
from memekin.spending.caps import Charge, Purpose


def placeholder_for(schedule: Schedule) -> WrittenPost | None:
    """None unless it asks for a recap. Raises `NoUsablePost` for one on X."""
    if not is_a_recap(schedule):
        return None
    if schedule.to.platform == "x":
        raise NoUsablePost(
            "A recap is made from members' words, which are never posted on X. "
            "Give this schedule another `about`."
        )
    return WrittenPost(ReplyContent(PLACEHOLDER), EarlierPost(PLACEHOLDER), 0)


@dataclass(frozen=True, slots=True)
class ScheduledRecaps:
    catalogues: Catalogues
    writer: RecapWriter

    async def to_send(self, post: Post, destination: Destination, places: Destinations) -> str:
        """Any post's text. A recap is made now. Raises `PostNotAllowed` or `RetryLater`."""
        if (text := await self._as_made(post, destination)) != PLACEHOLDER:
            return text
        entry, room, platform = post.entry, destination.room, destination.account.platform
        place = await self.writer.memory.rooms.place(room, str(entry.schedule.to))
        request = RecapRequest(
            id=f"post/{post.id}",
            character=places.character_of(entry),
            platform=platform,
            room=room,
            place=place,
            settings=await places.room_settings.of(room),
            period=since_the_slot_before(places.schedules.timetable(entry), post.at),
            now=self.writer.clock.now(),
            charge=Charge(
                Purpose.POST, entry.character, community_of(room), platform=platform_of(platform.id)
            ),
        )
        with self.catalogues.speaking(""):
            recap = await self.writer.write(request)
        if recap.is_empty and request.settings.mode.remembers_chatter:
            raise PostNotAllowed(
                "Nothing was said there since the slot before, so it has no recap."
            )
        # No character hears it, since it may never be sent.
        if not await self.writer.memory.record([replace(recap.turn, heard_by=())]):
            raise RetryLater("What its recap was made from was erased meanwhile.")
        return recap.turn.text

    async def as_sent(self, post: Post, destination: Destination) -> str:
        """By which to look for a post. Raises `PlatformError` if its recap has gone."""
        if (text := await self._as_made(post, destination)) == PLACEHOLDER:
            raise PlatformError("Its recap is no longer kept, so it cannot be looked for.")
        return text

    async def _as_made(self, post: Post, destination: Destination) -> str:
        """Any post's text. The placeholder, if its recap is not made or may be told no longer."""
        if post.words.text != PLACEHOLDER:
            return post.words.text
        place = await self.writer.memory.rooms.place(destination.room, str(post.entry.schedule.to))
        turn = await self.writer.store.get(TURNS, turn_key(place.room, f"post/{post.id}{RECAP_ID}"))
        if turn is None or await opted_out(self.writer.memory.members, [turn]):
            return PLACEHOLDER
        return turn.text
