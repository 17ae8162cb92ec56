"""What a message holds besides words."""

import telegram

from memekin.platforms.pictures import placeholder
from memekin.platforms.telegram.pictures import attached_picture
from memekin.platforms.telegram.utf16 import well_formed

# In order: a GIF is also a document, a live photo also a photo, and a venue also a location.
_ATTACHMENTS = {
    "sticker": "a sticker",
    "animation": "a GIF",
    "photo": "a picture",
    "video": "a video",
    "video_note": "a video message",
    "voice": "a voice message",
    "audio": "an audio file",
    "document": "a file",
    "paid_media": "paid media",
    "story": "a story",
    "poll": "a poll",
    "checklist": "a checklist",
    "dice": "a dice roll",
    "game": "a game",
    "contact": "a contact",
    "location": "a location",
}


def described(message: telegram.Message) -> str:
    """A few words for it, or none."""
    if picture := attached_picture(message):
        return placeholder(picture)
    if message.sticker and message.sticker.emoji:
        return well_formed(f"[a sticker: {message.sticker.emoji}]")
    return next((f"[{what}]" for name, what in _ATTACHMENTS.items() if getattr(message, name)), "")


def identity(message: telegram.Message) -> list[str]:
    """What tells one picture from another, and is the same for every bot."""
    files = (message.sticker, message.document, *message.photo[-1:])
    return [file.file_unique_id for file in files if file]
