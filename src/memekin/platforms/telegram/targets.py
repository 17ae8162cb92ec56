"""Finding the place that a schedule names."""

import re

from memekin.core.errors import RoomGone, SendRefused
from memekin.platforms.telegram.client import NOT_STARTED, Client
from memekin.platforms.telegram.places import DM, Place

_TARGET = re.compile(r"(?P<id>-?[0-9]{1,20})(:(?P<topic>[0-9]{1,20}))?|@\w+")
_GENERAL = 1
"""The topic that links give for what is the chat itself."""


async def place_at(client: Client, account: str, target: str) -> Place:
    """For `ID`, `ID:TOPIC` or `@name`. Only a send can tell whether a topic is still there."""
    if (named := _TARGET.fullmatch(target)) is None:
        raise SendRefused(
            "That is no Telegram chat. Write `CHAT_ID`, `CHAT_ID:TOPIC_ID` or `@name`."
        )
    with client.errors(refusal=SendRefused):
        chat = await client.bot.ask_about("getChat", int(named["id"]) if named["id"] else target)
        kind, chat_id = str(chat["type"]), int(chat["id"])
    topic = int(named["topic"] or 0)
    if not topic or (topic == _GENERAL and kind != DM):
        return Place(account, kind, chat_id)
    if kind != DM and not chat.get("is_forum"):
        raise RoomGone(f"That Telegram chat has no topics. Write `telegram:{chat_id}`.")
    return Place(account, kind, chat_id, topic)


async def dm_with(client: Client, account: str, person: str) -> Place:
    if not re.fullmatch(r"[0-9]{1,20}", user := person.removeprefix("telegram:")):
        raise SendRefused("That is no Telegram user's id. /whoami gives a person theirs.")
    try:
        return await place_at(client, account, user)
    except RoomGone as error:
        if "chat not found" in str(error).lower():
            raise RoomGone(NOT_STARTED) from None
        raise
