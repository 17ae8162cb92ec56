"""A mention as a `Message`."""

import html
import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from memekin.core.messages import Addressing, Message, Person, Room, Visibility
from memekin.core.text import well_formed

STOP, RESUME = "/stop", "/resume"

_OPENING_HANDLES = re.compile(r"\A(?:\s*@\w+[,:]?)+\s*", re.ASCII)
_COURTESY = r"(?:please|pls|plz|thanks|thank you|thx|now|just|ok|okay|hey|bot|already|again)"
_ME = r"(?: (?:to |at |with )?(?:me|us|my (?:posts|tweets)))?"
_TALKING = r"(?:repl(?:y|ying|ies)|respond|answer|talk|messag(?:e|ing)|tweet|tag|mention)\w{0,4}"
_WISHES = {
    STOP: (
        rf"(?:stop ?)+(?:it|that|this|all)?|unsubscribe{_ME}|opt ?(?:me )?out|quit|cancel|mute"
        r"|stfu|shut up|go away|no more"
    ),
    RESUME: rf"(?:start|resume|unstop|unmute)(?: {_TALKING}{_ME})?|subscribe|opt ?(?:me )?in",
}
_PLAIN_STOP = re.compile(
    rf"(?:^|[.,;!?] ?|\b(?:{_COURTESY}|you|and) )"
    rf"(?:(?:stop|quit|don'?t(?: ever)?|do not|never|no more) {_TALKING}"
    rf"(?:{_ME[:-1]}\b|(?: {_COURTESY}| anymore)* ?(?:$|[.,;!]))|leave me alone)"
)


def read(
    post: Mapping[str, Any], handles: Mapping[str, str], account: str, user: str, now: datetime
) -> Message | None:
    """None unless its author, who is somebody else, chose to address the account."""
    author = post["author_id"]
    if author == user or not _is_explicit(post, user):
        return None
    written = well_formed(html.unescape(post["text"]))
    words = _OPENING_HANDLES.sub("", written).strip()
    return Message(
        # An edit has an id of its own, and earns no second reply.
        id=f"{account}:{min(post.get('edit_history_tweet_ids') or [post['id']], key=int)}",
        account=account,
        room=Room(f"{account}:with:{author}", Visibility.PRIVATE),
        author=Person(f"x:{author}", handles.get(author) or "someone"),
        # No other command can be given here, since its answer would be public and billed.
        text=wish_in(words) or words.lstrip("/ ") or written,
        at=datetime.fromisoformat(post["created_at"]) if "created_at" in post else now,
        addressing=Addressing.MENTION,
        ref=post["id"],
    )


def in_order(messages: Iterable[Message]) -> list[Message]:
    """The oldest first, except that a "stop" also holds for what its author wrote before it."""
    ordered = sorted(messages, key=lambda message: int(message.ref))
    wishes = [message for message in ordered if message.text in (STOP, RESUME)]
    last = {wish.author.id: wish.text for wish in wishes}
    first = {wish.id for wish in wishes if last[wish.author.id] == STOP}
    return sorted(ordered, key=lambda message: message.id not in first)


def wish_in(text: str) -> str | None:
    """The command for a text that asks for no more replies, or for replies again."""
    text = " ".join(re.sub(r"@\w+", " ", text.casefold().replace("’", "'")).split())
    words = " ".join(re.findall(r"[^\W_]+", text))
    for command, wish in _WISHES.items():
        if re.fullmatch(rf"(?:{_COURTESY} )*(?:{wish})(?: {_COURTESY})*", words):
            return command
    return STOP if _PLAIN_STOP.search(text) else None


def _is_explicit(post: Mapping[str, Any], user: str) -> bool:
    """X puts everyone in a thread at the start of each reply, out of its author's sight."""
    if post.get("in_reply_to_user_id") in (None, user):
        return True
    shown_from = post.get("display_text_range", [len(post["text"])])[0]
    mentions = post.get("entities", {}).get("mentions", ())
    return any(each.get("id") == user and each["start"] >= shown_from for each in mentions)
