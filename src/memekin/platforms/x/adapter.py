"""One X account as a `Platform`, and its polling for mentions and reactions."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, NoReturn

from memekin.config.accounts import AccountSettings, x_account_id
from memekin.config.settings import LONGEST_REPLY_HOURS
from memekin.core.alerts import DiagnosticFinding
from memekin.core.errors import RetryLater, RoomGone, SendRefused, StoreUnavailable
from memekin.core.messages import Message, Part, Persona, Reactions, Room, Visibility
from memekin.core.platform import BarePlatform, BotProfile, Host, PlatformRules, Rate
from memekin.core.tasks import together
from memekin.core.text import translatable
from memekin.platforms.common import MALFORMED
from memekin.platforms.x.client import PostPage, XClient, timestamp
from memekin.platforms.x.doctor import check_up
from memekin.platforms.x.incoming import FORGET, RESUME, STOP, in_order, read
from memekin.platforms.x.outgoing import CLOCKS_MAY_DIFFER_BY, TIMELINE, XSender
from memekin.platforms.x.text import fit
from memekin.spending.x_bill import MentionCursor, OverBudget, XBill

MOST_PAGES = 80
"""X keeps no more than these hold."""
SLOWER_WHEN_REFUSED = 15
LOOK_EVERY_SECONDS = 3600
METRICS = {"like": "like_count", "repost": "retweet_count", "quote": "quote_count"}
RULES = PlatformRules(
    has_room_settings=False,
    answers_commands=False,
    says_fixed_lines=False,
    speaks_unasked=False,
    takes_reactions=False,
    splits_replies=False,
    remembers_posts=False,
    checks_doubtful_sends=False,
    obeys_stop=True,
    replies_a_day=5,  # nothing here tells a bot from a human, so this also ends their loops
    distress_answer=(  # short, and with no link
        translatable(
            "I'm only an AI, and I'm sorry that things are so hard. Please tell someone you trust,"
            " or call a helpline. If you are in danger now, call your local emergency number."
        )
    ),
)
"""Every message is billed and public, so only what was asked for is said."""
_POSTS_PER_USER = Rate("posts", 100, 15 * 60)

log = logging.getLogger(__name__)


class MentionPoller:
    """Reads mentions. Its cursor moves only past what the host has stored."""

    def __init__(
        self, account: str, name: str, client: XClient, host: Host, every_seconds: float
    ) -> None:
        self._account = account
        self._name = name
        self._client = client
        self._host = host
        self._every_seconds = every_seconds

    async def run(self) -> NoReturn:
        """With no money to read, the account stays online for its posts."""
        is_ready, told = False, ""
        while True:
            wait = self._every_seconds
            try:
                await self._poll()
                told = ""
            except SendRefused as error:
                if str(error) != told:
                    log.warning("%s is not reading its mentions. %s", self._account, error)
                wait, told = wait * SLOWER_WHEN_REFUSED, str(error)
            except StoreUnavailable as error:
                raise RetryLater(str(error)) from error
            if not is_ready:
                self._host.ready()
                is_ready = True
            await asyncio.sleep(wait)

    async def _poll(self) -> None:
        """What was paid for is handed over, also when a later page fails."""
        now = await self._client.now()
        cursor = await self._client.bill.cursor(now)
        if cursor.began > now + CLOCKS_MAY_DIFFER_BY:  # a clock that was fast began it
            await self._client.bill.move(cursor := replace(cursor, began=now))
        query, oldest = _query(cursor), now - timedelta(hours=LONGEST_REPLY_HOURS)
        pages = [await self._client.mentions(query)]
        try:
            while (token := pages[-1].next) and len(pages) < MOST_PAGES:
                # Those too old to answer are read for a "stop" alone, which needs no name.
                named = not any(_reaches_past(page, oldest) for page in pages)
                following = query | {"pagination_token": token}
                pages.append(await self._client.mentions(following, named=named))
        except (OverBudget, RetryLater):
            await self._hand_over(pages, cursor, oldest)
            raise
        await self._hand_over(pages, cursor, oldest)

    async def _hand_over(
        self, pages: list[PostPage], cursor: MentionCursor, oldest: datetime
    ) -> None:
        user = await self._client.user()
        messages = in_order(
            message
            for page in pages
            for message in self._messages(page, user)
            if message.at >= oldest or message.text in (STOP, RESUME, FORGET)
        )
        if messages:
            await self._host.accept(messages)
        if (moved := _moved(cursor, pages)) != cursor:
            await self._client.bill.move(moved)

    def _messages(self, page: PostPage, user: str) -> list[Message]:
        messages, now = [], self._client.time.now()
        for post in page.posts:
            try:
                messages.append(read(post, page.handles, self._account, user, now, self._name))
            except MALFORMED as error:
                # The error's text may quote a member.
                kind = type(error).__name__
                log.warning("%s cannot read the mention %s (%s)", self._account, post["id"], kind)
        return [message for message in messages if message]


def _query(cursor: MentionCursor) -> dict[str, str]:
    query = {"since_id": cursor.after} if cursor.after else {"start_time": timestamp(cursor.began)}
    return query | ({"until_id": cursor.gap[0]} if cursor.gap else {})


def _reaches_past(page: PostPage, moment: datetime) -> bool:
    limit = timestamp(moment)
    return any(str(post.get("created_at", limit)) < limit for post in page.posts)


def _moved(cursor: MentionCursor, pages: list[PostPage]) -> MentionCursor:
    ids = sorted(
        [*(post["id"] for page in pages for post in page.posts), *(cursor.gap or ())], key=int
    )
    if not ids:
        return cursor
    if pages[-1].next:
        return replace(cursor, gap=(ids[0], ids[-1]))
    return replace(cursor, after=ids[-1], gap=None)


async def keep_reading_reactions(client: XClient, host: Host) -> NoReturn:
    """X tells of no like or repost unasked and bills each look, so a post gets just one."""
    while True:
        try:
            for message in await host.unread_posts():
                post = await client.with_metrics(message.rpartition(":")[2])
                host.reacted(Reactions(message, _counts_in(post or {}), is_whole=True))
        except (RetryLater, SendRefused) as error:
            log.warning("The reactions to posts on X were not read. %s", error)
        await asyncio.sleep(LOOK_EVERY_SECONDS)


def _counts_in(post: dict[str, Any]) -> dict[str, int]:
    if not isinstance(metrics := post.get("public_metrics"), dict):
        return {}
    counts = {name: metrics.get(field) for name, field in METRICS.items()}
    return {name: count for name, count in counts.items() if isinstance(count, int)}


class XPlatform(BarePlatform):
    """An account that speaks for one character. Without a bill, it makes no call."""

    rules = RULES
    text_limit = 10_000
    """More than any post, so that none is split. `fit` holds a text to X's own count."""
    blind_spots = translatable("X never tells a bot that a post was edited or deleted.")

    def __init__(
        self, settings: AccountSettings, cast: Sequence[Persona], bill: XBill | None
    ) -> None:
        self.id = x_account_id(settings.access_token.get_secret_value())
        self.cast = tuple(cast[:1])
        self._settings = settings
        self._client = XClient(self.id, settings, bill)
        self._sender = XSender(self._client, settings)

    @property
    def profile(self) -> BotProfile | None:
        handle = self._client.handle
        return BotProfile(f"@{handle}", f"https://x.com/{handle}") if handle else None

    @property
    def refusal(self) -> str:
        return str(self._client.barred or "")

    async def listen(self, host: Host) -> None:
        if self._settings.reactions:
            await together(self._follow_mentions(host), keep_reading_reactions(self._client, host))
        else:
            await self._follow_mentions(host)

    async def send(self, part: Part) -> str:
        return f"{self.id}:{await self._sender.send(part)}"

    async def now(self) -> datetime:
        return await self._client.now()

    async def room_at(self, chat: str) -> Room:
        if chat not in ("", TIMELINE):
            raise RoomGone("A character posts only on its own timeline. Write just `x`.")
        return Room(TIMELINE, Visibility.PRIVATE)

    async def dm_with(self, person: str) -> Room:
        raise SendRefused("Memekin sends no DMs on X. Name a Discord or Telegram account.")

    async def find(self, part: Part, since: datetime) -> str | None:
        found = await self._sender.find(part, since)
        return found and f"{self.id}:{found}"

    async def delete(self, room: Room, id: str) -> None:
        await self._client.delete(id.rpartition(":")[2])

    def fit(self, text: str) -> str:
        return fit(text, links=self._settings.links)

    def recast(self, cast: Sequence[Persona]) -> None:
        self.cast = tuple(cast[:1])

    def private_way(self, command: str) -> str:
        return "Ask the account's operator, whom its bio names."

    def rates(self, room: Room) -> Sequence[Rate]:
        return (_POSTS_PER_USER,) if self._settings.pacing else ()

    async def diagnose(self) -> Sequence[DiagnosticFinding]:
        return await check_up(self._client, self._settings)

    async def close(self) -> None:
        await self._client.close()

    async def _follow_mentions(self, host: Host) -> None:
        if self._settings.replies:
            name, seconds = self.cast[0].name, self._settings.poll_seconds
            await MentionPoller(self.id, name, self._client, host, seconds).run()
        host.ready()
        # Were replies switched on again, all that came meanwhile would be read and billed.
        await self._client.bill.move(None)
        await asyncio.Event().wait()
