"""A Telegram message as plain text."""

import re

import telegram
from telegram import MessageEntity

from memekin.platforms.telegram.attachments import described
from memekin.platforms.telegram.utf16 import index_at, well_formed

_AFTER_ADDRESS = re.compile(r"[\s,:;]+")


def words_of(message: telegram.Message) -> str:
    return well_formed(message.text or message.caption or "")


def entities_of(message: telegram.Message) -> list[MessageEntity]:
    return sorted(message.entities or message.caption_entities, key=lambda entity: entity.offset)


def text_of(message: telegram.Message) -> str:
    """A message's words, or else what is attached. Empty for a service message."""
    text = words_of(message)
    for entity in reversed(entities_of(message)):
        if entity.type == MessageEntity.TEXT_MENTION:
            start = index_at(text, entity.offset)
            text = f"{text[:start]}@{text[start:]}"
    text = text or described(message)
    if text and message.forward_origin:
        return well_formed(f"[forwarded from {_origin(message.forward_origin)}] {text}")
    return text


def _origin(origin: telegram.MessageOrigin) -> str:
    match origin:
        case telegram.MessageOriginUser(sender_user=user):
            return user.full_name
        case telegram.MessageOriginHiddenUser(sender_user_name=name):
            return name
        case (
            telegram.MessageOriginChat(sender_chat=chat) | telegram.MessageOriginChannel(chat=chat)
        ):
            return chat.effective_name or "a chat"
        case _:
            return "elsewhere"


def without_address(text: str, mention: MessageEntity, attached: str) -> str:
    """Drop a mention that only opens the message, as in `@bot, hi` but not `@bot's hat`."""
    if mention.offset > 0:
        return text
    added_at_sign = mention.type == MessageEntity.TEXT_MENTION
    end = index_at(text, mention.length + added_at_sign)
    gap = _AFTER_ADDRESS.match(text, end)
    if attached and (gap.end() if gap else end) == len(text):
        return attached
    rest = text[gap.end() :] if gap else ""
    return rest if any(character.isalnum() for character in rest) else text
