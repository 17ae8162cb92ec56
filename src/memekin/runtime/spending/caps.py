"""The owner's caps, and the UTC days and months that they run over."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal, TypeAlias

from memekin.core.limit_settings import Limits
from memekin.runtime.spending.charges import Cost

Unit: TypeAlias = Literal["tokens", "dollars"]
Period: TypeAlias = Literal["day", "month"]


@dataclass(frozen=True, slots=True)
class Cap:
    unit: Unit
    period: Period
    amount: float

    @property
    def setting(self) -> str:
        return f"limits.{self.unit}_per_{self.period}"

    def of(self, cost: Cost) -> float:
        return cost.tokens if self.unit == "tokens" else cost.dollars

    def first_day(self, now: datetime) -> date:
        return now.date() if self.period == "day" else now.date().replace(day=1)

    def renews(self, now: datetime) -> datetime:
        return start_of(now.date() + timedelta(1)) if self.period == "day" else month_after(now)


def caps_in(limits: Limits) -> list[Cap]:
    """The months' come first, so that a refusal names the longer wait."""
    every: tuple[tuple[Unit, Period, float | None], ...] = (
        ("dollars", "month", limits.dollars_per_month),
        ("tokens", "month", limits.tokens_per_month),
        ("dollars", "day", limits.dollars_per_day),
        ("tokens", "day", limits.tokens_per_day),
    )
    return [Cap(unit, period, amount) for unit, period, amount in every if amount]


def start_of(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)


def month_after(now: datetime) -> datetime:
    return start_of((now.date().replace(day=1) + timedelta(31)).replace(day=1))


def in_words(amount: float, unit: Unit) -> str:
    if unit == "tokens":
        return f"{amount:,.0f} tokens"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"
