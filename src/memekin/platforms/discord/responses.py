"""Reactions and votes: counted for posts, and handed over one by one for plugins' hooks."""

import asyncio
import logging
import uuid
from collections.abc import Awaitable, Callable
from functools import partial

import discord
from cachetools import LRUCache, TTLCache

from memekin.core.errors import PlatformError
from memekin.core.messages import MemberReaction, Person, Reactions, Vote
from memekin.core.platform import Host
from memekin.core.tasks import Tasks
from memekin.platforms.common import MALFORMED
from memekin.platforms.discord.client import DiscordClient
from memekin.platforms.discord.ids import namespaced
from memekin.platforms.discord.incoming import person, person_in
from memekin.platforms.discord.rooms import DiscordRooms

ALL_OF_THEM = 2**31
"""Discord does not say how many a moderator has cleared."""
MOST_WAITING, MOST_KEPT, NAME_TRUSTED_SECONDS = 2_000, 10_000, 600

log = logging.getLogger(__name__)


class ResponseReader:
    """Raw events tell of both whether or not the message is in the cache."""

    def __init__(self, client: DiscordClient, rooms: DiscordRooms, background: Tasks) -> None:
        self._client = client
        self._rooms = rooms
        self._background = background
        self._in_order, self._waiting = asyncio.Lock(), 0
        self._people: TTLCache[tuple[int | None, int], Person] = TTLCache(
            MOST_KEPT, NAME_TRUSTED_SECONDS
        )
        self._answers: LRUCache[tuple[int, int], int] = LRUCache(MOST_KEPT)
        """Each voter's last in each poll."""

    def handlers(self, host: Host) -> dict[str, Callable[..., None]]:
        """By the library's name for each event."""

        def changed(count: int, event: discord.RawReactionActionEvent) -> None:
            if event.user_id != self._client.own_id:
                host.reacted(Reactions(namespaced(event.message_id), {_key(event.emoji): count}))
                if count > 0:
                    self._hand_over(host, partial(self._reaction, event))

        def emoji_cleared(event: discord.RawReactionClearEmojiEvent) -> None:
            host.reacted(Reactions(namespaced(event.message_id), {_key(event.emoji): -ALL_OF_THEM}))

        def all_cleared(event: discord.RawReactionClearEvent) -> None:
            host.reacted(Reactions(namespaced(event.message_id), {}, is_whole=True))

        def voted(event: discord.RawPollVoteActionEvent) -> None:
            self._answers[event.message_id, event.user_id] = event.answer_id
            self._hand_over(host, partial(self._vote, event, event.answer_id - 1))

        def taken_back(event: discord.RawPollVoteActionEvent) -> None:
            """Of a changed vote, the new answer may be told before the old one's removal."""
            last = self._answers.get((event.message_id, event.user_id), event.answer_id)
            if last == event.answer_id:
                self._hand_over(host, partial(self._vote, event, None))

        return {
            "raw_reaction_add": partial(changed, 1),
            "raw_reaction_remove": partial(changed, -1),
            "raw_reaction_clear_emoji": emoji_cleared,
            "raw_reaction_clear": all_cleared,
            "raw_poll_vote_add": voted,
            "raw_poll_vote_remove": taken_back,
        }

    def _hand_over(self, host: Host, read: Callable[[], Awaitable[MemberReaction | Vote]]) -> None:
        """Apart from the messages' queue, since reading one may take a request."""

        async def in_its_turn() -> None:
            try:
                async with self._in_order:
                    await host.responded(await read())
            except (PlatformError, *MALFORMED) as error:
                log.warning("Plugins were not told of a reaction or a vote. %s", error)
            finally:
                self._waiting -= 1

        if host.has_hooks and self._waiting < MOST_WAITING:
            self._waiting += 1
            self._background.spawn(in_its_turn(), "a reaction or a vote")

    async def _reaction(self, event: discord.RawReactionActionEvent) -> MemberReaction:
        room = self._rooms.describe(event.guild_id, event.channel_id)
        if not self._rooms.is_cached(room):
            room = await self._rooms.look_up(room)
        who = person(event.member) if event.member else await self._who(event)
        return MemberReaction(who, room, namespaced(event.message_id), _key(event.emoji))

    async def _vote(self, event: discord.RawPollVoteActionEvent, option: int | None) -> Vote:
        """Discord gives a vote no id, and does not tell of one twice."""
        id_ = namespaced(uuid.uuid4().hex)
        return Vote(id_, await self._who(event), namespaced(event.message_id), option)

    async def _who(
        self, event: discord.RawPollVoteActionEvent | discord.RawReactionActionEvent
    ) -> Person:
        guild, id_ = event.guild_id, event.user_id
        if known := self._people.get((guild, id_)):
            return known
        if guild:
            member = await self._client.ask_member(guild, id_)
        else:
            member = {"user": (await self._client.ask_channel(event.channel_id))["recipients"][0]}
        found = self._people[guild, id_] = person_in(member["user"], member.get("nick"))
        return found


def _key(emoji: discord.PartialEmoji) -> str:
    return str(emoji.id or emoji.name)
