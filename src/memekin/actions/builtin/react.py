"""An emoji on a member's message."""

from typing import Annotated

from pydantic import Field

from memekin.plugin import REACTIONS, Context, action

Emoji = Annotated[str, Field(json_schema_extra={"enum": [*REACTIONS]})]


@action(
    repeatable=True,
    examples={
        "react with fire": {"emoji": "🔥"},
        "react to this with 🎉": {"emoji": "🎉"},
        "give my message a thumbs up": {"emoji": "👍"},
    },
)
def react(context: Context, emoji: Emoji) -> None:
    """React to the member's message with an emoji."""
    context.react(emoji.strip().removesuffix("\N{VARIATION SELECTOR-16}"))
