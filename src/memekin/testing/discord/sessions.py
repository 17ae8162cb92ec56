"""A bot's session on the gateway, which outlives its connections."""

import asyncio
import json
import secrets
from collections import deque
from enum import IntFlag

from memekin.testing.discord.world import Bot, Json

REPLAYABLE_EVENTS = 10_000

Outlet = asyncio.Queue[str | int]
"""What a connection has yet to write: frames, and perhaps at last a close code."""


class Intent(IntFlag):
    GUILDS = 1 << 0
    MEMBERS = 1 << 1
    EXPRESSIONS = 1 << 3
    WEBHOOKS = 1 << 5
    PRESENCES = 1 << 8
    GUILD_MESSAGES = 1 << 9
    GUILD_REACTIONS = 1 << 10
    DIRECT_MESSAGES = 1 << 12
    DIRECT_REACTIONS = 1 << 13
    MESSAGE_CONTENT = 1 << 15


class Session:
    def __init__(self, bot: Bot, intents: int, outlet: Outlet) -> None:
        self.id = secrets.token_hex(16)
        self.bot = bot
        self.intents = intents
        self.outlet: Outlet | None = outlet
        self._sequence = 0
        self._frames: deque[str] = deque(maxlen=REPLAYABLE_EVENTS)

    def dispatch(self, event: str, data: Json) -> None:
        self._sequence += 1
        self._frames.append(json.dumps({"op": 0, "t": event, "s": self._sequence, "d": data}))
        if self.outlet:
            self.outlet.put_nowait(self._frames[-1])

    def resume(self, outlet: Outlet, sequence: int) -> bool:
        """Replay what came after `sequence`, or return False if that is not possible."""
        missed = self._sequence - sequence
        if not 0 <= missed <= len(self._frames):
            return False
        self.hang_up(4000)
        self.outlet = outlet
        for frame in list(self._frames)[len(self._frames) - missed :]:
            outlet.put_nowait(frame)
        self.dispatch("RESUMED", {})
        return True

    def hang_up(self, code: int) -> None:
        if self.outlet:
            self.outlet.put_nowait(code)
            self.outlet = None
