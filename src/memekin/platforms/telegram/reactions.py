"""Members' reactions, of which Telegram tells a bot only in chats where it is an admin."""

from collections import Counter
from typing import Any

from memekin.core.messages import Reactions
from memekin.core.text import well_formed
from memekin.platforms.telegram.places import Place


def reactions_in(update: dict[str, Any], account: str) -> Reactions | None:
    """Those in a group come one at a time, and a channel's as totals."""
    counts: Counter[str] = Counter()
    if news := update.get("message_reaction"):
        counts.update(map(_key, news["new_reaction"]))
        counts.subtract(map(_key, news["old_reaction"]))
    elif news := update.get("message_reaction_count"):
        counts.update({_key(each["type"]): int(each["total_count"]) for each in news["reactions"]})
    else:
        return None
    del counts["paid"]  # its count is of stars, and not of people
    place = Place(account, str(news["chat"]["type"]), int(news["chat"]["id"]))
    message, is_whole = place.message_id(int(news["message_id"])), "reactions" in news
    return Reactions(message, dict(counts), is_whole, id=str(update["update_id"]))


def _key(reaction: dict[str, Any]) -> str:
    key = reaction.get("emoji") or reaction.get("custom_emoji_id") or reaction["type"]
    return well_formed(str(key))
