"""Stand-in servers that speak the wire protocols to the real client libraries, and a fake clock."""

from memekin.core.clock import FakeClock
from memekin.testing.discord import DiscordServer
from memekin.testing.model import Call, Failure, ModelServer, Raw, Truncated
from memekin.testing.telegram import TelegramServer
from memekin.testing.x import XServer

__all__ = [
    "Call",
    "DiscordServer",
    "Failure",
    "FakeClock",
    "ModelServer",
    "Raw",
    "TelegramServer",
    "Truncated",
    "XServer",
]
