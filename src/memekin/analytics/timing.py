"""Reply times as a histogram, since histograms add up and percentiles do not."""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass
from math import inf
from typing import Self

from memekin.analytics.counts import Counts, Measure

BOUNDS = (0.05, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 60, 120, 300, inf)
"""Each bucket's upper one, in seconds."""


@dataclass(frozen=True, slots=True)
class ReplyTime:
    """In seconds. The percentiles are interpolated within their buckets."""

    count: int
    mean: float | None
    p50: float | None
    p95: float | None

    @classmethod
    def of(cls, counts: Counts) -> Self:
        buckets = buckets_in(counts)
        if not (count := sum(buckets)):
            return cls(0, None, None, None)
        mean = round(counts[Measure.REPLY_MILLISECONDS] / count / 1000, 3)
        return cls(count, mean, _percentile(buckets, 0.5), _percentile(buckets, 0.95))


def timed(seconds: float) -> Counts:
    seconds = max(seconds, 0)
    bucket = _key(BOUNDS[bisect_left(BOUNDS, seconds)])
    return Counter({bucket: 1, Measure.REPLY_MILLISECONDS: round(seconds * 1000)})


def buckets_in(counts: Counts) -> list[int]:
    return [counts[_key(bound)] for bound in BOUNDS]


def _key(bound: float) -> str:
    return Measure.REPLY_TIMES.of(str(bound))


def _percentile(buckets: list[int], share: float) -> float:
    """One that lies in the last bucket is given as that bucket's lower bound."""
    ahead, low = share * sum(buckets), 0.0
    for high, count in zip(BOUNDS[:-1], buckets, strict=False):
        if ahead <= count:
            return round(low + (high - low) * ahead / count, 3)
        ahead, low = ahead - count, high
    return low
