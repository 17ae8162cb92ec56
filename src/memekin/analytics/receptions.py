"""How each post was received. Who reacted is never known here."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial

from cachetools import FIFOCache

from memekin.analytics.counts import Cell, expiry_of
from memekin.core.messages import Reactions
from memekin.store import Filing, Store, Table

MOST_UNSAVED = 20_000
READ_AFTER, READ_UNTIL = timedelta(days=1), timedelta(days=7)


@dataclass(frozen=True, slots=True)
class Reception:
    message: str
    account: str
    """The one that sent it. Others of the owner's may see the same reactions, and do not count."""
    cell: Cell
    at: datetime
    emoji: dict[str, int] = field(default_factory=dict)
    is_read: bool = False
    """The platform has told of all its reactions at once."""

    def after(self, news: Sequence[Reactions]) -> "Reception":
        emoji, is_read = Counter(self.emoji), self.is_read
        for each in news:
            emoji = (Counter() if each.is_whole else emoji) + Counter(each.counts)
            is_read |= each.is_whole
        return replace(self, emoji=dict(emoji), is_read=is_read)


def _filing(post: Reception) -> Filing:
    day = post.cell.day
    return Filing(post.message, day.toordinal(), [("account", post.account)], expiry_of(day))


RECEPTIONS = Table("analytics_posts", Reception, _filing)


class Receptions:
    """Posts and reactions that have yet to be saved."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._posts: deque[Reception] = deque(maxlen=MOST_UNSAVED)
        self._news: deque[tuple[str, Reactions]] = deque(maxlen=MOST_UNSAVED)
        self._told: FIFOCache[tuple[str, str], bool] = FIFOCache(MOST_UNSAVED)

    def expect(self, post: Reception) -> None:
        self._posts.append(post)

    def note(self, account: str, reactions: Reactions) -> None:
        """Those to a message that is no post are dropped on saving."""
        if (account, reactions.id) not in self._told:
            self._news.append((account, reactions))
        if reactions.id:
            self._told[account, reactions.id] = True

    async def unread(self, account: str, now: datetime) -> list[str]:
        """An account's posts that are old enough to have had most of their reactions."""
        oldest = (now - READ_UNTIL).toordinal()
        posts = await self._store.all(RECEPTIONS, ("account", account), from_rank=oldest)
        return [post.message for post in posts if not post.is_read and now - post.at >= READ_AFTER]

    async def save(self) -> None:
        """For one caller at a time."""
        while self._posts:
            await self._store.insert(RECEPTIONS, self._posts[0])
            self._posts.popleft()
        unsaved: dict[tuple[str, str], list[Reactions]] = {}
        for account, reactions in self._news:
            unsaved.setdefault((account, reactions.message), []).append(reactions)
        self._news.clear()
        try:
            await self._apply(unsaved)
        except BaseException:
            left = [(account, each) for (account, _), news in unsaved.items() for each in news]
            self._news.extendleft(reversed(left))
            raise

    async def _apply(self, unsaved: dict[tuple[str, str], list[Reactions]]) -> None:
        """What has been stored is taken out of `unsaved`."""
        posts = await self._store.get_many(RECEPTIONS, {message for _, message in unsaved})
        for post in posts.values():
            if news := unsaved.get((post.account, post.message)):
                change = partial(Reception.after, news=news)
                await self._store.amend(RECEPTIONS, post.message, change)
                del unsaved[post.account, post.message]
