"""Buttons that need no state: each one's id is its question, if it has one, then its command."""

from collections.abc import Sequence

import discord

from memekin.core.messages import Button
from memekin.platforms.discord.api import Json

IN_A_ROW = 5
LONGEST_ID, LONGEST_LABEL, LONGEST_QUESTION = 100, 80, 45
LONGEST_ANSWER = 2000

_Kind = discord.ComponentType


def rows_of(buttons: Sequence[Button]) -> list[Json]:
    # Discord refuses a message in which two buttons have one id.
    by_id = {_id_of(button): button for button in buttons}
    shown = [
        {
            "type": _Kind.button.value,
            "style": discord.ButtonStyle.secondary.value,
            "label": _clipped(button.label, LONGEST_LABEL),
            "custom_id": id_,
        }
        for id_, button in by_id.items()
    ]
    return [
        {"type": _Kind.action_row.value, "components": shown[first : first + IN_A_ROW]}
        for first in range(0, len(shown), IN_A_ROW)
    ]


def button_in(data: Json) -> Button:
    """The button that was pressed, or whose form was sent. Its label is not known."""
    asks, slash, command = data.get("custom_id", "").partition("/")
    return Button("", slash + command, asks)


def form_for(button: Button) -> Json:
    box = {
        "type": _Kind.text_input.value,
        "custom_id": "answer",
        "style": discord.TextStyle.paragraph.value,
        "max_length": LONGEST_ANSWER,
    }
    return {
        "custom_id": button.command,
        "title": _clipped(button.command[1:].partition(" ")[0].capitalize(), LONGEST_QUESTION),
        "components": [{"type": _Kind.label.value, "label": button.asks, "component": box}],
    }


def answer_in(data: Json) -> str:
    """What was written in a form, or nothing for a mere press."""
    return "".join(field["component"]["value"] for field in data.get("components", ())).strip()


def _id_of(button: Button) -> str:
    room = min(LONGEST_QUESTION, LONGEST_ID - len(button.command))
    return _clipped(button.asks.replace("/", "\N{DIVISION SLASH}"), room) + button.command


def _clipped(text: str, limit: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= limit else text[: limit - 1] + "…"
