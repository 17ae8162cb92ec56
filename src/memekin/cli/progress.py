"""Progress on long work: a bar on a terminal, and elsewhere a line in the log now and then."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOG_EVERY_SECONDS = 5

log = logging.getLogger(__name__)


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yield `advance(n)`, which any thread may call. Nothing goes to stdout."""
    if not sys.stderr.isatty():
        yield _Lines(label, total).advance
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(text_format_no_percentage="{task.completed:,.0f}"),
        bars.TimeRemainingColumn() if total else bars.TimeElapsedColumn(),
    )
    console = Console(stderr=True)
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total or None)
        yield lambda amount: bar.advance(task, amount)


class _Lines:
    def __init__(self, label: str, total: int | None) -> None:
        self._label = label
        self._total = total
        self._done = 0
        self._logged_at = time.monotonic()

    def advance(self, amount: int) -> None:
        self._done += amount
        if time.monotonic() - self._logged_at < LOG_EVERY_SECONDS:
            return
        self._logged_at = time.monotonic()
        if self._total:
            log.info("%s: %d%%", self._label, min(100, 100 * self._done // self._total))
        else:
            log.info("%s: %s so far", self._label, f"{self._done:,}")
