"""Schedules and posts as a moderator is told of them."""

from datetime import datetime, timedelta

from memekin.core.errors import InvalidValue
from memekin.core.text import printable, translatable
from memekin.languages import is_translated, tr
from memekin.languages.phrases import date_of, span_of, weekday_of
from memekin.runtime.posts.post_log import Post, PostState
from memekin.schedule.cron import read_cron
from memekin.schedule.english import UNITS
from memekin.schedule.schedules import PostForm, Schedule
from memekin.schedule.zones import zone_in_words, zone_named

OUTCOMES = {
    PostState.DUE: translatable("{post} is being written."),
    PostState.DRAFT: translatable("{post} is a draft."),
    PostState.READY: translatable("{post} is approved and waits to be sent."),
    PostState.SENDING: translatable("{post} is being sent."),
    PostState.POSTED: translatable("{post} has been posted."),
    PostState.DRY_RUN: translatable("{post} was a dry run."),
    PostState.REJECTED: translatable("{post} was rejected."),
    PostState.SKIPPED: translatable("{post} was skipped."),
    PostState.MISSED: translatable("{post} was missed."),
    PostState.FAILED: translatable("{post} failed."),
    PostState.UNKNOWN: translatable("{post} is in doubt."),
}
RETURNED = translatable("{post} was not sent, and is a draft again.")
PROBLEMS = (
    translatable("That schedule names a time that has passed."),
    translatable("That schedule names a date that there is not."),
    translatable("That schedule is more than ten years off."),
    translatable("That schedule does not say on which days."),
    translatable("That schedule has a time that cannot be read."),
    translatable("That schedule has times with different minutes."),
    translatable("That schedule must be from an hour to a year apart, in whole minutes."),
)
UNREADABLE = translatable("That schedule cannot be read.")
HOW = translatable(
    "To add one: /schedule daily 09:00, or /schedule NAME mon,thu 9pm Berlin about cats"
)
DAILY = translatable("daily at {times}")


def name_of(post: Post, room: str = "") -> str:
    entry = post.entry
    place = f'{entry.schedule.to} "{room}"' if room else entry.schedule.to
    return tr("{name}'s post {id} to {place}", name=entry.character, id=post.id, place=place)


def outcome_of(post: Post, called: str = "") -> str:
    line = RETURNED if post.is_returned else OUTCOMES[post.state]
    outcome = tr(line, post=called or name_of(post))
    return printable(f"{outcome} {post.reason}").strip()


def problem_with(error: InvalidValue) -> str:
    problem = f"That schedule {error.problem}."
    if not is_translated(UNREADABLE):
        return f"{tr(problem)} {error.remedy}."
    return f"{tr(problem if problem in PROBLEMS else UNREADABLE)} {tr(HOW)}"


def schedule_of(name: str, schedule: Schedule) -> str:
    values = {"name": name, "when": _timing(schedule), "topic": ", ".join(schedule.about)}
    if schedule.form is PostForm.MEME and schedule.about:
        return tr("{name} posts a meme {when} about {topic}", **values)
    if schedule.form is PostForm.MEME:
        return tr("{name} posts a meme {when}", **values)
    if schedule.about:
        return tr("{name} posts {when} about {topic}", **values)
    return tr("{name} posts {when}", **values)


def next_at(due: datetime) -> str:
    date = date_of(due, "MMMEd") or f"{due:%a} {due.day} {due:%b}"
    return tr("Next: {date} at {time}.", date=date, time=f"{due:%H:%M}")


def _timing(schedule: Schedule) -> str:
    if not is_translated(DAILY):
        return schedule.in_words()
    if at := schedule.moment(zone_named(schedule.timezone or "UTC")):
        date = date_of(at, "yMMMEd") or f"{at:%Y-%m-%d}"
        words = tr("once, on {date} at {time}", date=date, time=f"{at:%H:%M}")
    else:
        words = _interval(schedule.every) if schedule.every else _cron(schedule.cron)
    return f"{words} ({zone_in_words(schedule.timezone)})" if schedule.timezone else words


def _interval(every: timedelta) -> str:
    unit = next(unit for unit in ("day", "hour", "minute") if not every % UNITS[unit])
    return tr("every {span}", span=span_of(every // UNITS[unit], unit))


def _cron(line: str) -> str:
    cron = read_cron(line)
    if len(cron.months) < 12 or len(cron.days) < 31 or len(cron.times) > 4:
        return f"cron `{line}`"
    times = ", ".join(f"{each // 60:02}:{each % 60:02}" for each in cron.times)
    if cron.either_day or len(cron.weekdays) == 7:
        return tr(DAILY, times=times)
    days = ", ".join(map(weekday_of, sorted((day - 1) % 7 for day in cron.weekdays)))
    return tr("on {days} at {times}", days=days, times=times)
