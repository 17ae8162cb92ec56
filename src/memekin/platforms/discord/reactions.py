"""Members' reactions. Raw events tell of them whether or not the message is in the cache."""

from collections.abc import Callable
from functools import partial

import discord

from memekin.core.messages import Reactions
from memekin.core.platform import Host
from memekin.platforms.discord.api import Api
from memekin.platforms.discord.ids import namespaced

ALL_OF_THEM = 2**31
"""Discord does not say how many a moderator has cleared."""


def reaction_handlers(api: Api, host: Host) -> dict[str, Callable[..., None]]:
    """By the library's name for each event."""

    def changed(count: int, event: discord.RawReactionActionEvent) -> None:
        if event.user_id != api.own_id:
            host.reacted(Reactions(namespaced(event.message_id), {_key(event.emoji): count}))

    def emoji_cleared(event: discord.RawReactionClearEmojiEvent) -> None:
        host.reacted(Reactions(namespaced(event.message_id), {_key(event.emoji): -ALL_OF_THEM}))

    def all_cleared(event: discord.RawReactionClearEvent) -> None:
        host.reacted(Reactions(namespaced(event.message_id), {}, is_whole=True))

    return {
        "raw_reaction_add": partial(changed, 1),
        "raw_reaction_remove": partial(changed, -1),
        "raw_reaction_clear_emoji": emoji_cleared,
        "raw_reaction_clear": all_cleared,
    }


def _key(emoji: discord.PartialEmoji) -> str:
    return str(emoji.id or emoji.name)
