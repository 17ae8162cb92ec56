"""Finding the pictures in a message, and fetching them. A ref is one bot's own id for a file."""

import contextlib
from collections.abc import Iterator

from cachetools import LRUCache

from memekin.core.errors import PlatformError
from memekin.core.messages import Picture, Recording
from memekin.core.platform import LARGEST_PICTURE_BYTES
from memekin.platforms.common import MOST_PICTURES, is_picture, label
from memekin.platforms.download import PictureGone, PictureTooLarge
from memekin.platforms.telegram.client import MALFORMED, Json, TelegramClient
from memekin.platforms.telegram.words import bounds_of, entities_of, nodes_in, raw_words

ENOUGH_PIXELS = 800
"""Along a photo's longer side, for its words to be read."""
MOST_SEEN = 3
"""How many of a message's pictures the runtime looks at."""

_EMOJI = "emoji:"
_MOST_ALBUMS = 1_000


class Albums:
    """Telegram sends each item of an album as a message, and as a rule one has the caption."""

    def __init__(self) -> None:
        self._pictures: LRUCache[str, dict[str, Picture]] = LRUCache(_MOST_ALBUMS)

    def folded(self, updates: list[Json]) -> list[Json]:
        """Less the wordless photos that another item will carry."""
        albums: dict[str, list[Json]] = {}
        for update in updates:
            if album := album_of(update.get("message")):
                albums.setdefault(album, []).append(update)
        carried: set[int] = set()
        for album, items in albums.items():
            known, bare = self._pictures.setdefault(album, {}), []
            for update in items:
                if picture := attached_picture(message := update["message"]):
                    known[str(message.get("message_id"))] = picture
                    bare += [] if message.get("caption") else [update["update_id"]]
            carried.update(bare[1:] if len(bare) == len(items) else bare)
        return [update for update in updates if update["update_id"] not in carried]

    def size(self, message: Json) -> int:
        return len(self._pictures.get(album_of(message), {}))

    def pictures_with(self, message: Json) -> tuple[Picture, ...]:
        """Its album's in their order, and its own."""
        album = self._pictures.get(album_of(message), {})
        others = [each for id_, each in album.items() if id_ != str(message.get("message_id"))]
        found = [*pictures_in(message), *others]
        # Its own must be among those that are seen.
        in_order = [*album.values()][:MOST_SEEN]
        found = [*in_order, *found] if attached_picture(message) in in_order else found
        return tuple(dict.fromkeys(found))[:MOST_PICTURES]


def album_of(message: object) -> str:
    """Empty if it is in none."""
    if isinstance(message, dict) and isinstance(chat := message.get("chat"), dict):
        return f"{chat.get('id')}/{album}" if (album := message.get("media_group_id")) else ""
    return ""


def pictures_in(message: Json) -> tuple[Picture, ...]:
    """The most telling first."""
    found = [attached_picture(message)]
    with contextlib.suppress(*MALFORMED, RecursionError):
        poll = message.get("poll", {})
        holders = [message, *nodes_in(message.get("rich_message")), message.get("game", {})]
        holders += [each.get("media", {}) for each in (poll, *poll.get("options", ()))]
        found += (attached_picture(holder) or _video_still(holder) for holder in holders)
        found += _custom_emoji(message)
    return tuple(dict.fromkeys(filter(None, found)))[:MOST_PICTURES]


def attached_picture(message: Json) -> Picture | None:
    with contextlib.suppress(*MALFORMED):
        if sticker := message.get("sticker"):
            still = _still(sticker)
            return Picture(still, "sticker", label(sticker.get("emoji"))) if still else None
        # Before documents, since a GIF is also one.
        if animation := message.get("animation"):
            still = _thumbnail(animation)
            return Picture(still, "GIF") if still else None
        if sizes := message.get("photo") or message.get("live_photo", {}).get("photo"):
            return Picture(_large_enough(sizes))
        file = message.get("document")
        if file and is_picture(file.get("file_name", ""), kind := file.get("mime_type")):
            is_large = file.get("file_size", 0) > LARGEST_PICTURE_BYTES
            ref = (is_large and _thumbnail(file)) or str(file["file_id"])
            return Picture(ref, "GIF" if kind == "image/gif" else "picture")
    return None


async def fetch(client: TelegramClient, wanted: Picture | Recording) -> bytes:
    with client.errors(refusal=PlatformError):
        file_id: str | None = wanted.ref
        if wanted.ref.startswith(_EMOJI):
            stickers = await client.bot.find_custom_emoji(wanted.ref.removeprefix(_EMOJI))
            file_id = _still(stickers[0]) if stickers else None
        file = await client.bot.find_file(file_id) if file_id else {}
        if not file.get("file_path"):
            raise PictureGone
        if file.get("file_size", 0) > LARGEST_PICTURE_BYTES:
            raise PictureTooLarge
        return await client.download(file["file_path"])


def _still(sticker: Json) -> str | None:
    moves = sticker.get("is_animated") or sticker.get("is_video")
    return _thumbnail(sticker) if moves else str(sticker["file_id"])


def _thumbnail(file: Json) -> str | None:
    return str(file["thumbnail"]["file_id"]) if "thumbnail" in file else None


def _video_still(message: Json) -> Picture | None:
    video = message.get("video") or message.get("video_note") or {}
    ref = _large_enough(video["cover"]) if video.get("cover") else _thumbnail(video)
    return Picture(ref, label="a still of the video") if ref else None


def _large_enough(sizes: list[Json]) -> str:
    sides = sorted((max(size["width"], size["height"]), str(size["file_id"])) for size in sizes)
    return next((ref for side, ref in sides if side >= ENOUGH_PIXELS), sides[-1][1])


def _custom_emoji(message: Json) -> Iterator[Picture]:
    words = raw_words(message)
    for each in (*entities_of(message), *nodes_in(message.get("rich_message"))):
        if emoji_id := each.get("custom_emoji_id"):
            name = words[slice(*bounds_of(words, each))] if words else each.get("alternative_text")
            yield Picture(f"{_EMOJI}{emoji_id}", "custom emoji", label(name))
