"""Telegram's flood limits."""

import math
from collections import defaultdict, deque
from time import monotonic

from memekin.testing.telegram.refusal import too_many_requests
from memekin.testing.telegram.world import Bot, Chat

# A client that keeps to the limits must not be refused because one request travelled slowly.
_GRACE_SECONDS = 0.25


class FloodLimits:
    """Per bot: 30 sends a second, 20 a minute to a group, and one a second to any chat.

    Telegram lets short bursts pass, so the last is enforced as three in three seconds.
    """

    def __init__(self) -> None:
        self._sends: defaultdict[tuple[int, int, int], deque[float]] = defaultdict(deque)

    def admit(self, bot: Bot, chat: Chat) -> None:
        """Count one send, or refuse it with the wait that would let it through."""
        limits = [(0, 30, 1), (chat.id, 3, 3)]
        if chat.type != "private":
            limits.append((chat.id, 20, 60))
        now = monotonic()
        windows = []
        wait = 0.0
        for scope, count, seconds in limits:
            ends = self._sends[bot.id, scope, seconds]
            while ends and ends[0] <= now:
                ends.popleft()
            if len(ends) >= count:
                wait = max(wait, ends[0] - now)
            windows.append((ends, seconds))
        if wait:
            raise too_many_requests(math.ceil(wait))
        for ends, seconds in windows:
            ends.append(now + seconds - _GRACE_SECONDS)
