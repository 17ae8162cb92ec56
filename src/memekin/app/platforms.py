"""Which adapter serves an account."""

from collections.abc import Sequence

from memekin.actions.plugins import Plugins
from memekin.config.accounts import AccountSettings, x_account_id
from memekin.core.clock import Clock
from memekin.core.errors import MemekinError
from memekin.core.messages import Persona
from memekin.core.platform import Platform
from memekin.spending.x_bill import XBill


class NoSuchPlatform(MemekinError):
    """The plugin that gave it did not load."""


def account_id(settings: AccountSettings) -> str:
    """The `Platform.id` that it would have. A token names its bot."""
    if settings.platform == "discord":
        from memekin.platforms.discord import ids

        return ids.account_id(settings.token.get_secret_value())
    if settings.platform == "telegram":
        from memekin.platforms.telegram.ids import account_id as telegram_id

        return telegram_id(settings.token.get_secret_value())
    if settings.platform == "x":
        return x_account_id(settings.access_token.get_secret_value())
    return f"{settings.platform}:(memekin)"


def open_platform(
    settings: AccountSettings,
    cast: Sequence[Persona],
    bill: XBill | None = None,
    plugins: Plugins | None = None,
    clock: Clock | None = None,
) -> Platform:
    """Only the libraries of the platforms in use are imported."""
    if settings.platform == "discord":
        from memekin.platforms.discord import DiscordPlatform

        return DiscordPlatform(settings, cast)
    if settings.platform == "x":
        from memekin.platforms.x import XPlatform

        return XPlatform(settings, cast, bill)
    if settings.platform == "telegram":
        from memekin.platforms.telegram import TelegramPlatform

        return TelegramPlatform(settings, cast)
    if not (plugins and (offer := plugins.platforms.get(settings.platform))):
        remedy = "Mend what `memekin check` finds, and restart"
        raise NoSuchPlatform(f"No plugin gives the platform {settings.platform}. {remedy}.")
    from memekin.app.plugin_platform import PluginPlatform

    return PluginPlatform(settings, cast, offer, clock or Clock())
