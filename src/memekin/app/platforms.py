"""Which adapter serves an account."""

from collections.abc import Sequence

from memekin.core.ledger import Ledger
from memekin.core.messages import Persona
from memekin.core.platform import Platform
from memekin.core.settings import AccountSettings


def open_platform(
    settings: AccountSettings, cast: Sequence[Persona], ledger: Ledger | None = None
) -> Platform:
    """Only the libraries of the platforms in use are imported."""
    if settings.platform == "discord":
        from memekin.platforms.discord import DiscordPlatform

        return DiscordPlatform(settings, cast)
    if settings.platform == "x":
        from memekin.platforms.x import XPlatform

        return XPlatform(settings, cast, ledger)
    from memekin.platforms.telegram import TelegramPlatform

    return TelegramPlatform(settings, cast)
