"""What Telegram does with a message's `reply_markup`."""

from memekin.testing.telegram.refusal import Refusal
from memekin.testing.telegram.world import Chat, Json

MAX_DATA_BYTES = 64
MAX_IN_A_ROW = 8


def checked_keyboard(markup: Json, chat: Chat) -> Json:
    """The fields that it adds to the message: none, unless it is an inline keyboard."""
    if "inline_keyboard" not in markup:
        if markup and chat.type == "channel":
            raise Refusal(400, "inline keyboard expected")
        return {}
    for row in markup["inline_keyboard"]:
        if len(row) > MAX_IN_A_ROW or not all(button["text"] for button in row):
            raise Refusal(400, "REPLY_MARKUP_INVALID")
        sizes = [len(button["callback_data"].encode()) for button in row if "url" not in button]
        if not all(1 <= size <= MAX_DATA_BYTES for size in sizes):
            raise Refusal(400, "BUTTON_DATA_INVALID")
    return {"reply_markup": markup}
