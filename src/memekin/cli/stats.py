"""`memekin stats`."""

import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from pydantic import TypeAdapter
from rich import box
from rich.console import Console
from rich.table import Table

from memekin.analytics.report import (
    PERIODS,
    Report,
    ReportQuery,
    ReportRow,
    days_between,
    groupings_in,
    report_of,
)
from memekin.analytics.spreadsheet import as_csv as csv_of
from memekin.app import Project
from memekin.cli.terminal import with_store
from memekin.config.plugin_names import PLATFORMS
from memekin.core.errors import MemekinError
from memekin.core.text import did_you_mean, printable, shown
from memekin.spending.caps import as_far_as_known

PIPED_WIDTH = 120

_COLUMNS: Mapping[str, Callable[[ReportRow], str]] = {
    "Talks": lambda row: f"{row.conversations:,}",
    "People": lambda row: f"{row.people:,}",
    "Replies": lambda row: f"{row.replies:,}",
    "Silent": lambda row: f"{row.silences:,}",
    "p50": lambda row: _seconds(row.reply_time.p50),
    "p95": lambda row: _seconds(row.reply_time.p95),
    "Tokens": lambda row: f"{row.tokens:,}",
    "Cost": lambda row: as_far_as_known(_dollars(row.dollars), row.dollars, row.unpriced_tokens),
    "Posts": lambda row: f"{row.posts.get('posted', 0):,}",
}


@dataclass(frozen=True, slots=True)
class StatsQuery:
    """As it was typed."""

    since: str
    until: str
    by: str
    character: str
    platform: str

    def selection(self, today: date) -> ReportQuery:
        since, until = days_between(_day(self.since), _day(self.until), today)
        return ReportQuery(
            since=since,
            until=until,
            by=groupings_in(self.by),
            characters=[self.character.lower()] * bool(self.character),
            platform=self.platform.lower(),
        )


def stats(path: Path | None, question: StatsQuery, *, as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise MemekinError("Give --json or --csv, not both.")
    report = _report(Project.load(path), question)
    if as_csv:
        sys.stdout.buffer.write(csv_of(report))
    elif as_json:
        print(TypeAdapter(Report).dump_json(report, indent=1).decode())
    else:
        show(report)


def show(report: Report) -> None:
    width = None if sys.stdout.isatty() else PIPED_WIDTH
    console = Console(markup=False, emoji=False, highlight=False, width=width)
    console.print(f"{report.since} to {report.until} (UTC)", style="bold")
    if report.is_empty:
        console.print("Nothing was counted. `memekin run` and `memekin chat` both count.")
        return
    table, unbounded = _table(report), console.options.update_width(sys.maxsize)
    if console.measure(table, options=unbounded).maximum > console.width:
        table.padding = 0
    # A figure that is cut short would mislead, so a narrow terminal wraps the lines instead.
    table.width = console.measure(table, options=unbounded).maximum
    console.print(table, crop=False)
    details = Table.grid(padding=(0, 2))
    details.add_column(style="bold", no_wrap=True)
    for name, text in _details(report.total):
        if text:
            details.add_row(name, text)
    console.print(details)


def _report(project: Project, question: StatsQuery) -> Report:
    report = with_store(
        project.settings,
        lambda store, clock: report_of(store, question.selection(clock.now().date())),
    )
    if report.is_empty:  # else a character or a platform that has since gone is no mistake
        _require_known(question, project)
    return report


def _require_known(question: StatsQuery, project: Project) -> None:
    if question.character:
        project.cast.require(question.character)
    known = (*PLATFORMS, *project.plugins.platforms, "api", "local")
    if (platform := question.platform.lower()) and platform not in known:
        hint = did_you_mean(platform, known)
        raise MemekinError(
            f"There is no platform {shown(platform)}{hint}. Give one of {', '.join(known)}."
        )


def _table(report: Report) -> Table:
    table = Table(box=box.SIMPLE, show_footer=True, pad_edge=False, collapse_padding=True)
    for number, name in enumerate(report.by or [""]):
        table.add_column(name.title(), "All" * (number == 0))
    for name, cell in _COLUMNS.items():
        table.add_column(name, cell(report.total), justify="right")
    for row in report.rows:
        names = (row.day if name in PERIODS else getattr(row, name) for name in report.by)
        labels = [printable(str(name)) or "(none)" for name in names]
        table.add_row(*labels, *(cell(row) for cell in _COLUMNS.values()))
    return table


def _details(total: ReportRow) -> Iterator[tuple[str, str]]:
    yield "People", f"{total.people:,}, of whom {total.returning_people:,} came back another day"
    yield "Replies", _listed(total.reply_reasons)
    yield "Silences", _listed(total.silence_reasons)
    yield "Moods", _listed(total.moods)
    yield "Actions", _listed(total.actions)
    yield "Posts", _listed(total.posts)
    yield "Reactions", f"{total.reactions:,}" * bool(total.posts)


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{printable(kind)} {count:,}" for kind, count in counts.items())


def _dollars(value: float) -> str:
    return f"${value:,.{4 if 0 < value < 0.01 else 2}f}"


def _seconds(value: float | None) -> str:
    return "-" if value is None else f"{value:.{1 if value >= 1 else 2}f}s"


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(text.strip()) if text else None
    except ValueError:
        raise MemekinError(f"{text!r} is not a day. Write it as in 2026-05-31.") from None
