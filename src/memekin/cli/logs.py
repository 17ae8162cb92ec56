"""The log on stderr: no secrets in it, and no line repeated in a flood."""

import logging
import re
import sys
import time

from cachetools import TTLCache

REPEAT_AFTER_SECONDS = 60
LINES_REMEMBERED = 1_000

_SECRETS = re.compile(
    r"""\d{5,}:[\w-]{20,}                       # a Telegram token
    | [\w-]{20,}\.[\w-]{6}\.[\w-]{20,}          # a Discord token
    | (?<=/webhooks/)\d+/[\w.-]+                # a Discord webhook's token
    | \bsk-[\w-]{16,}                           # a model provider's key
    | (?<=://)[^/\s:@]+:[^/\s]+(?=@)            # a password in a URL""",
    re.VERBOSE,
)


class _Handler(logging.Handler):
    """Secrets are kept out at their sources. This is the net under another library's slip."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: TTLCache[str, bool] = TTLCache(LINES_REMEMBERED, REPEAT_AFTER_SECONDS)

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING and self._is_repeat(record):
            return
        line = _SECRETS.sub("[secret]", self.format(record))
        level = f"{record.levelname.lower()}: " if record.levelno != logging.INFO else ""
        stamp = "" if sys.stderr.isatty() else time.strftime("%Y-%m-%d %H:%M:%S ")
        try:
            # The terminal's prompt replaces `sys.stderr` while it is open, so it cannot be kept.
            print(stamp + level + line, file=sys.stderr, flush=True)
        except (OSError, ValueError):
            self.handleError(record)

    def _is_repeat(self, record: logging.LogRecord) -> bool:
        text = record.getMessage()
        if text in self._shown:
            return True
        self._shown[text] = True
        return False


def start_logging(*, verbose: bool) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(message)s", handlers=[_Handler()])
    logging.getLogger("memekin").setLevel(logging.DEBUG if verbose else logging.INFO)
