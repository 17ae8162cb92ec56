"""All that a member sees of a message, as text. It is read from Telegram's JSON as it came.

To add a kind of message, give it a row in `_ATTACHMENTS` or `_EVENTS`.
"""

import asyncio
import contextlib
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from memekin.core.errors import PlatformError
from memekin.core.messages import Picture, Recording
from memekin.core.text import LONGEST_MESSAGE, counted, plain_name, well_formed, without_quotations
from memekin.platforms.common import is_text_file, label, placeholder, quoted, text_in
from memekin.platforms.telegram.client import MALFORMED, Json, TelegramClient
from memekin.platforms.telegram.pictures import attached_picture, fetch
from memekin.platforms.telegram.words import (
    QUOTATIONS,
    bounds_of,
    entities_of,
    field,
    nodes_in,
    raw_words,
    words_of,
)

UNREADABLE = "[something that cannot be read here]"
_CUT = "\n[the rest is too long to read]"
_AFTER_ADDRESS = re.compile(r"[\s,:;]+")
_UNPLAYED = ", which cannot be played here"
_CONTENTS = "memekin_contents"
"""The key under which a document is given its text."""
TEXT_FILE_SECONDS, MOST_TEXT_FILES = 2, 10
"""For one page of updates, all of whose rooms wait meanwhile."""


def name_of(who: Json) -> str:
    """A user's or a chat's."""
    parts = (who.get("first_name"), who.get("last_name"))
    return well_formed(who.get("title") or " ".join(filter(None, parts)))


def origin_name(origin: Json) -> str:
    who = origin.get("sender_user") or origin.get("sender_chat") or origin.get("chat") or {}
    return name_of(who) or well_formed(origin.get("sender_user_name") or "elsewhere")


def is_relayed(message: Json) -> bool:
    """Whether its words are another's than its sender's."""
    return any(message.get(name) for name in ("forward_origin", "is_automatic_forward", "via_bot"))


def text_of(message: Json, own_words: str | None = None) -> str:
    """Its words, or `own_words` in their place, and a note of all else that it shows."""
    words = safe_words(message) if own_words is None else own_words
    lines = [*_source(message), quoted(words) if is_relayed(message) else words]
    lines.append(attachment_in(message, is_captioned=bool(words)))
    try:
        lines += _extras(message, words)
    except MALFORMED:
        lines.append(UNREADABLE)
    return fitted(well_formed("\n".join(filter(None, lines))))


def safe_words(message: Json, *, styled: bool = True) -> str:
    """Telegram changes often: a strange style must not cost the words."""
    try:
        return words_of(message, styled=styled)
    except (*MALFORMED, RecursionError):
        return raw_words(message)


def mentions_in(message: Json) -> list[tuple[str, Json | None]]:
    """Those outside quotations, each as it is spelt, and with its user if Telegram gives one."""
    if rich := message.get("rich_message"):
        own = without_quotations(safe_words(message))
        found = [
            (f"@{node.get('username') or node['text']}".replace("@@", "@"), node.get("user"))
            for node in nodes_in(rich)
            if node.get("type") in ("mention", "text_mention")
        ]
        return [each for each in found if each[0].lower() in own.lower()]
    words, found, quoted_to = raw_words(message), [], 0
    for entity in entities_of(message):
        start, end = bounds_of(words, entity)
        if entity["type"] in QUOTATIONS:
            quoted_to = end
        elif entity["type"] in ("mention", "text_mention") and start >= quoted_to:
            user = entity.get("user")
            found.append(("@" * bool(user) + words[start:end], user))
    return found


def without_address(text: str, mention: str) -> str:
    """Drop a mention that only opens the message, as in `@bot, hi` but not `@bot's hat`."""
    gap = _AFTER_ADDRESS.match(text, len(mention)) if mention and text.startswith(mention) else None
    rest = text[gap.end() :] if gap else ""
    return rest if any(character.isalnum() for character in rest) else text


def fitted(text: str) -> str:
    if len(text) <= LONGEST_MESSAGE:
        return text
    kept = text[: LONGEST_MESSAGE - len(_CUT) - len("```")]
    return kept + "```" * (kept.count("```") % 2) + _CUT


def attachment_in(message: Json, *, is_captioned: bool = False) -> str:
    """Beside words, a picture needs no note: it is among the message's pictures."""
    if picture := attached_picture(message):
        return "" if is_captioned else placeholder(picture)
    for name, (what, details) in _ATTACHMENTS.items():
        if (attached := message.get(name)) is not None:
            try:
                note, *lines = details(attached)
            except MALFORMED:
                return f"[{what}, which cannot be read here]"
            return "\n".join(filter(None, (f"[{what}{note}]", quoted("\n".join(lines)))))
    return UNREADABLE if "caption" in message or not is_captioned else ""


def recording_in(message: Json) -> Recording | None:
    """An audio file that names its performer is taken for a song."""
    with contextlib.suppress(*MALFORMED):
        if file := message.get("voice") or message.get("video_note") or message.get("audio"):
            return Recording(
                str(file["file_id"]),
                well_formed(attachment_in(message)),
                int(file.get("duration", 0)),
                int(file.get("file_size", 0)),
                is_own=not (is_relayed(message) or file.get("performer")),
            )
    return None


def event_in(message: Json) -> str | None:
    """What a service message tells. None for any other message."""
    for name, told in _EVENTS.items():
        if name in message:
            try:
                return f"[{told if isinstance(told, str) else told(message[name], message)}]"
            except MALFORMED:
                return UNREADABLE
    return None


def chosen_in(target: Json, reply: Json) -> str:
    """A note of the one option or task that a reply is to, if it is to one."""
    option, task = reply.get("reply_to_poll_option_id"), reply.get("reply_to_checklist_task_id")
    options = target.get("poll", {}).get("options", ()) if option else ()
    tasks = target.get("checklist", {}).get("tasks", ()) if task else ()
    chosen = [each for each in options if each.get("persistent_id") == option]
    chosen += [each for each in tasks if each.get("id") == task]
    return f"[the reply is to{_named(chosen[0].get('text'))}]\n" if chosen else ""


def text_files_in(update: Json) -> Iterator[Json]:
    """Those of its message, and of the one that it replies to."""
    with contextlib.suppress(*MALFORMED):
        message = update.get("message") or update.get("edited_message") or {}
        for each in (message, message.get("reply_to_message", {})):
            if (file := each.get("document")) and is_text_file(
                file.get("file_name", ""), file.get("mime_type"), file.get("file_size", 0)
            ):
                yield file


async def load_text_files(client: TelegramClient, files: Iterable[Json]) -> None:
    """First, so that reading a message never waits. One that is not had in time stays unread."""

    async def load_one(file: Json) -> None:
        with contextlib.suppress(PlatformError, TimeoutError, *MALFORMED):
            async with asyncio.timeout(TEXT_FILE_SECONDS):
                file[_CONTENTS] = text_in(await fetch(client, Picture(file["file_id"])))

    await asyncio.gather(*map(load_one, list(files)[:MOST_TEXT_FILES]))


def _source(message: Json) -> Iterator[str]:
    if is_relayed(message):
        origin, bot = message.get("forward_origin"), message.get("via_bot")
        if origin or not bot:
            yield f"[forwarded from {plain_name(origin_name(origin or message))}]"
        if bot:
            yield f"[sent through the bot{_named(name_of(bot))}]"


def _extras(message: Json, words: str) -> Iterator[str]:
    if message.get("has_media_spoiler"):
        yield "[marked as a spoiler]"
    preview = message.get("link_preview_options", {})
    if (url := preview.get("url")) and not preview.get("is_disabled") and url not in words:
        yield f"[a preview of{_named(url)}]"
    rows = message.get("reply_markup", {}).get("inline_keyboard", ())
    if keys := [key for row in rows for key in row]:
        yield "[buttons]"
        yield quoted(" | ".join(f"{key['text']} {key.get('url', '')}".strip() for key in keys))


def _named(*names: str | None) -> str:
    """In quotation marks, and so nobody's own words."""
    name = label(" - ".join(filter(None, names))).replace('"', "'").replace("`", "'")
    return f' "{name}"' if name else ""


def _recording(media: Json) -> list[str]:
    name = _named(media.get("performer"), media.get("title") or media.get("file_name"))
    minutes, seconds = divmod(int(media["duration"]), 60)
    return [f"{name} of {minutes}:{seconds:02}{_UNPLAYED}"]


def _document(file: Json) -> list[str]:
    name, text = _named(file.get("file_name")), file.get(_CONTENTS)
    return [f"{name}, which cannot be read here"] if text is None else [name, text]


def _poll(poll: Json) -> Iterator[str]:
    traits = {"a quiz": poll.get("type") == "quiz", "closed": poll.get("is_closed")}
    traits["several answers allowed"] = poll.get("allows_multiple_answers")
    yield "".join(f", {trait}" for trait, holds in traits.items() if holds)
    yield from (field(poll, "question"), field(poll, "description"), _poll_media(poll))
    for number, option in enumerate(poll["options"]):
        votes = f" ({counted(count, 'vote')})" if (count := option.get("voter_count")) else ""
        right = " (correct)" * (number in poll.get("correct_option_ids", ()))
        yield f"- {field(option, 'text')}{votes}{right} {_poll_media(option)}".rstrip()
    yield from (field(poll, "explanation"), _poll_media(poll, "explanation_media"))


def _poll_media(holder: Json, name: str = "media") -> str:
    if not (media := holder.get(name)):
        return ""
    return str(media["link"]["url"]) if "link" in media else attachment_in(media)


def _checklist(checklist: Json) -> Iterator[str]:
    yield from ("", field(checklist, "title"))
    for task in checklist["tasks"]:
        yield f"[{'x' if task.get('completion_date') else ' '}] {field(task, 'text')}"


def _location(place: Json) -> list[str]:
    """To about a kilometre, since it may be somebody's home."""
    live = ", shared live" if place.get("live_period") else ""
    return [f" near {place['latitude']:.2f}, {place['longitude']:.2f}{live}"]


def _giveaway(giveaway: Json) -> list[str]:
    stars, months = (
        giveaway.get(f"{n}_count") for n in ("prize_star", "premium_subscription_month")
    )
    return [
        f" with {counted(giveaway['winner_count'], 'winner')}",
        counted(stars, "star") if stars else "",
        f"{counted(months, 'month')} of Telegram Premium" if months else "",
        giveaway.get("prize_description", ""),
        ", ".join(map(name_of, giveaway.get("winners", ()))),
    ]


def _titled(thing: Json) -> list[str]:
    return ["", thing["title"], thing["description"], field(thing, "text")]


# In order: a GIF is also a document, a live photo also a photo, and a venue also a location.
# Each gives the rest of its note, and then lines to quote.
_ATTACHMENTS: dict[str, tuple[str, Callable[[Any], Iterator[str] | list[str]]]] = {
    "sticker": ("a sticker", lambda it: [f": {label(it['emoji'])}" if "emoji" in it else ""]),
    "animation": ("a GIF", lambda _: [_UNPLAYED]),
    "live_photo": ("a live photo", lambda _: [_UNPLAYED]),
    "photo": ("a picture", lambda _: [", which cannot be seen here"]),
    "video": ("a video", _recording),
    "video_note": ("a video message", _recording),
    "voice": ("a voice message", _recording),
    "audio": ("an audio file", _recording),
    "document": ("a file", _document),
    "paid_media": ("paid media", lambda it: [f", locked for {counted(it['star_count'], 'star')}"]),
    "story": ("a story", lambda it: [f" by{_named(name_of(it['chat']))}{_UNPLAYED}"]),
    "poll": ("a poll", _poll),
    "checklist": ("a checklist", _checklist),
    "dice": ("a dice roll", lambda it: [f": {label(it['emoji'])} {int(it['value'])}"]),
    "game": ("a game", _titled),
    "invoice": ("an invoice", _titled),
    "contact": ("a contact", lambda it: [_named(name_of(it))]),
    "venue": ("a place", lambda it: [_named(it["title"], it["address"])]),
    "location": ("a location", _location),
    "giveaway": ("a giveaway", _giveaway),
    "giveaway_winners": ("the result of a giveaway", _giveaway),
}


def _joined(users: list[Json], message: Json) -> str:
    if [user["id"] for user in users] == [message["from"]["id"]]:
        return "joined the group"
    return f"added{_named(', '.join(map(name_of, users)))} to the group"


def _left(user: Json, message: Json) -> str:
    is_sender = user["id"] == message["from"]["id"]
    return "left the group" if is_sender else f"removed{_named(name_of(user))} from the group"


_EVENTS: dict[str, str | Callable[[Any, Json], str]] = {
    "new_chat_members": _joined,
    "left_chat_member": _left,
    "new_chat_title": lambda title, _: f"renamed the group{_named(title)}",
    "new_chat_photo": "changed the group's picture",
    "delete_chat_photo": "removed the group's picture",
    "chat_background_set": "changed the chat's background",
    "chat_owner_left": "the group's owner left",
    "chat_owner_changed": lambda it, _: (
        f"the group now belongs to{_named(name_of(it['new_owner']))}"
    ),
    "message_auto_delete_timer_changed": "changed how long messages are kept",
    "paid_message_price_changed": "changed the price of a message",
    "pinned_message": "pinned a message",
    "boost_added": "boosted the group",
    "gift": "sent a gift",
    "unique_gift": "sent a gift",
    "gift_upgrade_sent": "paid for a gift's upgrade",
    "proximity_alert_triggered": "came near another member",
    "checklist_tasks_done": "changed which tasks of a checklist are done",
    "checklist_tasks_added": lambda it, _: (
        f"added to a checklist{_named(*(task['text'] for task in it['tasks']))}"
    ),
    "poll_option_added": lambda it, _: f"added a poll's option{_named(it['option_text'])}",
    "poll_option_deleted": lambda it, _: f"removed a poll's option{_named(it['option_text'])}",
    "forum_topic_closed": "closed the topic",
    "forum_topic_reopened": "reopened the topic",
    "general_forum_topic_hidden": "hid the General topic",
    "general_forum_topic_unhidden": "showed the General topic again",
    "giveaway_created": "started a giveaway",
    "giveaway_completed": "a giveaway ended",
    "video_chat_scheduled": "scheduled a video chat",
    "video_chat_started": "started a video chat",
    "video_chat_ended": "the video chat ended",
    "video_chat_participants_invited": "invited members to the video chat",
}
