"""A server's custom emoji, in what the bot sends."""

import re
from collections.abc import Mapping

from memekin.core.messages import Room
from memekin.platforms.discord.api import Api
from memekin.platforms.discord.ids import snowflake
from memekin.platforms.discord.markup import CODE, EMOJI_TAG

# Code, links, timestamps and times of day have colons of their own.
_NAMED = re.compile(rf"{CODE}|https?://\S+|<t:[^>]*>|(?<![0-9\\]):(?P<name>\w+):")


def usable(api: Api, room: Room) -> dict[str, str]:
    """The tag for each name, from the cache that the gateway keeps current."""
    guild = api.get_guild(snowflake(room.community)) if room.community else None
    if guild is None or guild.me is None:
        return {}
    return {emoji.name: str(emoji) for emoji in guild.emojis if emoji.is_usable()}


def without_tags(text: str) -> str:
    # Again and again, since what surrounds a tag may make another once it is gone.
    while (plain := EMOJI_TAG.sub(r":\g<name>:", text)) != text:
        text = plain
    return text


def with_emoji(text: str, tags: Mapping[str, str], limit: int) -> str:
    """Put tags in place of `:name:` for as long as they fit. The text's own tags count as names."""
    text = without_tags(text)
    spare = limit - len(text)

    def shown(match: re.Match[str]) -> str:
        nonlocal spare
        tag = tags.get(match["name"] or "", match[0])
        if len(tag) - len(match[0]) > spare:
            return match[0]
        spare -= len(tag) - len(match[0])
        return tag

    return _NAMED.sub(shown, text) if tags else text
