"""What the interfaces share: a case, its arguments, and the stopwatch."""

import inspect
import re
import statistics
import time
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass

from benchmarks.everything.world import Failed

FLOOR_RUNS = 5
BULK, LOCAL_MODEL = "Bulk work that shows progress", "A local model's own time"


@dataclass(frozen=True)
class Case:
    name: str
    """What is called and then, in brackets, what tells it from other cases of that."""
    run: Callable
    """Given its interface's session and a `Stopwatch`. It raises `Failed`."""
    grows: bool = False
    """Its job is ten times as large at tenfold."""
    excuse: str = ""
    """Why it may take over a second."""

    @property
    def subject(self):
        return subject_of(self.name)


def subject_of(name):
    return name.partition(" (")[0]


@dataclass
class Stopwatch:
    cpu_now: Callable[[], float]
    seconds: float | None = None
    cpu: float = 0

    @contextmanager
    def running(self):
        cpu, start = self.cpu_now(), time.perf_counter()
        yield
        self.seconds, self.cpu = time.perf_counter() - start, self.cpu_now() - cpu


async def median_time(call):
    """For a floor."""
    watch, times = Stopwatch(float), []
    for _ in range(FLOOR_RUNS):
        with watch.running():
            await call()
        times.append(watch.seconds)
    return statistics.median(times)


async def resolved(value, session):
    """Arguments with each function in them replaced by what it gives, before the clock starts.

    So a case makes what it needs, and can be run alone.
    """
    if callable(value):
        given = value(session)
        return await resolved(await given if inspect.isawaitable(given) else given, session)
    if isinstance(value, dict):
        return {key: await resolved(each, session) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)([await resolved(each, session) for each in value])
    return value


def expect(pattern, text):
    if not re.search(pattern, text):
        raise Failed(f"The answer lacks {pattern!r}: {text[:500]}")
