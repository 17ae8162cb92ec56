"""What a month would cost at so many replies a day, and how many the caps allow."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from memekin.config.sections import Limits
from memekin.core.models import Price
from memekin.spending.caps import Cost, caps_in

DAYS = 30
ENOUGH_REPLIES = 20
TOKENS_BESIDE_THE_PERSONA, TOKENS_WRITTEN = 2000, 60
"""A reply that recalls a good deal, by a model that does not reason first."""
SUMMARY_READ, SUMMARY_WRITTEN = 200, 30
"""An allowance for each reply."""


@dataclass(frozen=True, slots=True)
class ReplySize:
    read: int
    written: int
    measured_on: int
    """How many of the cast's own replies it is the mean of. With none, it is assumed."""

    @classmethod
    def of(cls, latest: Sequence[tuple[int, int]], persona: int, budget: int) -> Self:
        """`latest` has the tokens that each reply read and wrote."""
        if len(latest) < ENOUGH_REPLIES:
            return cls(min(persona + TOKENS_BESIDE_THE_PERSONA, budget), TOKENS_WRITTEN, 0)
        read, written = (round(statistics.mean(each)) for each in zip(*latest, strict=True))
        return cls(read, written, len(latest))


@dataclass(frozen=True, slots=True)
class ModelPricing:
    price: Price | None
    is_free: bool

    def of(self, read: int, written: int) -> Cost:
        tokens, dollars = read + written, self.price.of(read, written) if self.price else 0
        return Cost(tokens, dollars, tokens * self.is_free, 0 if self.price else tokens)


@dataclass(frozen=True, slots=True, kw_only=True)
class Estimate:
    replies_per_day: int
    days: int
    reply: ReplySize
    replies: Cost
    summaries: Cost
    total: Cost
    tightest_cap: str | None
    """The setting that stops replies first. None if no cap holds for these models."""
    most_replies_per_day: int | None


def estimate(
    replies_per_day: int,
    size: ReplySize,
    main: ModelPricing,
    background: ModelPricing,
    limits: Limits,
) -> Estimate:
    reply, summary = main.of(size.read, size.written), background.of(SUMMARY_READ, SUMMARY_WRITTEN)
    allowed = [
        (int(cap.amount / (DAYS if cap.period == "month" else 1) / each), cap.setting)
        for cap in caps_in(limits, free=main.is_free)
        if (each := cap.of(reply + summary))
    ]
    most, cap = min(allowed, default=(None, None))
    count = replies_per_day * DAYS
    return Estimate(
        replies_per_day=replies_per_day,
        days=DAYS,
        reply=size,
        replies=reply * count,
        summaries=summary * count,
        total=(reply + summary) * count,
        tightest_cap=cap,
        most_replies_per_day=most,
    )
