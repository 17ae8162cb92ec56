"""Likes and reposts. X tells of none unasked and bills each look, so a post gets just one."""

import asyncio
import logging
from typing import Any, NoReturn

from memekin.core.errors import RetryLater, SendRefused
from memekin.core.messages import Reactions
from memekin.core.platform import Host
from memekin.platforms.x.api import Api

LOOK_EVERY_SECONDS = 3600
METRICS = {"like": "like_count", "repost": "retweet_count", "quote": "quote_count"}

log = logging.getLogger(__name__)


async def keep_reading_reactions(api: Api, host: Host) -> NoReturn:
    while True:
        try:
            for message in await host.unread_posts():
                post = await api.with_metrics(message.rpartition(":")[2])
                host.reacted(Reactions(message, _counts_in(post or {}), is_whole=True))
        except (RetryLater, SendRefused) as error:
            log.warning("The reactions to posts on X were not read. %s", error)
        await asyncio.sleep(LOOK_EVERY_SECONDS)


def _counts_in(post: dict[str, Any]) -> dict[str, int]:
    if not isinstance(metrics := post.get("public_metrics"), dict):
        return {}
    counts = {name: metrics.get(field) for name, field in METRICS.items()}
    return {name: count for name, count in counts.items() if isinstance(count, int)}
