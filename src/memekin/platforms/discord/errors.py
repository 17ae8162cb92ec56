"""Failures in the runtime's terms. No text here quotes a URL, since a webhook's holds its token."""

from enum import IntEnum

import aiohttp
import discord

from memekin.core.errors import (
    NeedsOwner,
    PlatformError,
    RetryLater,
    RoomGone,
    SendRefused,
    SendUncertain,
)

PORTAL = "https://discord.com/developers/applications"


class ErrorCode(IntEnum):
    """Discord's error codes that the adapter acts on."""

    UNKNOWN_CHANNEL = 10003
    UNKNOWN_GUILD = 10004
    UNKNOWN_MESSAGE = 10008
    UNKNOWN_WEBHOOK = 10015
    MISSING_ACCESS = 50001
    MISSING_PERMISSIONS = 50013
    INVALID_WEBHOOK_TOKEN = 50027
    INVALID_BODY = 50035
    REPLY_NEEDS_HISTORY = 160002


CAUSES = {
    10003: "the channel no longer exists",
    10004: "the bot is no longer in the server; `memekin doctor` gives the invite link",
    10013: "nobody has that id; /whoami gives a person theirs",
    30007: "the channel has 15 webhooks, the most allowed; delete one in its settings",
    30058: "the server has 1000 webhooks, the most allowed; delete one in its settings",
    40005: "the file is too large",
    50001: "the bot cannot see the channel; it must be in that server, with View Channel there",
    50007: "this person takes no DMs from the bot; a shared server's Privacy Settings allow them",
    50013: "the bot lacks a permission there; `memekin doctor` lists those that it needs",
    50278: "this person shares no server with the bot",
    160005: "the thread is locked",
    200000: "the server's AutoMod blocked the message",
}
_GONE = (ErrorCode.UNKNOWN_CHANNEL, ErrorCode.UNKNOWN_GUILD, ErrorCode.MISSING_ACCESS)


class RequestRefused(SendRefused):
    """Discord refused a request, with this error code."""

    def __init__(self, reason: str, code: int) -> None:
        super().__init__(reason)
        self.code = code


class ChannelGone(RequestRefused, RoomGone):
    """The refusal says that the channel was deleted, or that the bot is shut out of it."""


class DiscordFailure(RetryLater):
    """Discord answered with a failure of its own, which seldom comes after the work is done."""


def bad_token() -> NeedsOwner:
    return NeedsOwner(
        f"Discord does not accept the token. At {PORTAL} open the application, then Bot, "
        "click Reset Token, and put the new token in .env"
    )


def unreachable(error: BaseException) -> RetryLater:
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return RetryLater(f"Discord could not be reached (the proxy answered {error.status})")
    cause = "it took too long" if isinstance(error, TimeoutError) else type(error).__name__
    kind = RetryLater if isinstance(error, aiohttp.ClientConnectorError) else SendUncertain
    return kind(f"Discord could not be reached ({cause})")


def refusal(error: discord.HTTPException) -> PlatformError:
    if error.status == 401 and error.code != ErrorCode.INVALID_WEBHOOK_TOKEN:
        return bad_token()
    cause = CAUSES.get(error.code) or " ".join(error.text.split())[:200]
    kind = ChannelGone if error.code in _GONE else RequestRefused
    return kind(f"Discord refused: {cause} (error {error.code or error.status})", error.code)
