"""The settings for what the cast may spend, and who is told."""

from typing import TypeAlias

from pydantic import Field

from memekin.core.section import Section

Owners: TypeAlias = tuple[str, ...]


class Limits(Section):
    replies_per_minute: int = Field(10, ge=1)
    """Per person."""
    tokens_per_day: int = Field(1_000_000, ge=1)
    """For the whole cast, per UTC day."""
    tokens_per_month: int | None = Field(None, ge=1)
    dollars_per_day: float | None = Field(None, gt=0, allow_inf_nan=False)
    dollars_per_month: float | None = Field(None, gt=0, allow_inf_nan=False)
    person_share: float = Field(0.05, gt=0, le=1)
    """The part of the day's tokens that one person may use."""
