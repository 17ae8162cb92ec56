"""Reminders, in each member's own time zone."""

import re
import secrets
from datetime import datetime, timedelta
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import Field

from memekin.core.errors import InvalidValue
from memekin.core.text import cut, plain_name, translatable
from memekin.languages import ENGLISH, current_language, tr, trn
from memekin.plugin import ActionError, Context, action
from memekin.schedule.future import NamedTime, in_words, no_such_zone, split_request, when_in
from memekin.schedule.zones import zone_in_words, zone_named

LONGEST_REMINDER, LONGEST_SHOWN = 500, 60
GIVEN_UP_AFTER = timedelta(days=31)
"""Longer than any hush. A reminder is dropped unseen if its room has been shut since."""
ZONE = "zone"
WHICH_ZONE = translatable(
    "What time zone are you in? Tell me once, as in /timezone Berlin, and ask again. "
    "Or name it, as in: 9am Berlin time."
)
WHEN = (
    "translated into English, as in: in 10 minutes, tomorrow at 9am, on 3 May at 18:30; "
    "with any time zone that was said"
)


@action(
    examples={
        "remind me in 10 minutes to stretch": {"when": "in 10 minutes", "what": "stretch"},
        "remind me to call mum tomorrow at 9am": {"when": "tomorrow at 9am", "what": "call mum"},
        "remind me on Friday at 18:30 Berlin time about the quiz": {
            "when": "on Friday at 18:30 Berlin time",
            "what": "the quiz",
        },
        "set a reminder to water the plants in 2 hours": {
            "when": "in 2 hours",
            "what": "water the plants",
        },
        "recuérdame en 5 minutos apagar el horno": {
            "when": "in 5 minutes",
            "what": "apagar el horno",
        },
    }
)
def remind_me(
    context: Context,
    when: Annotated[str, Field(description=WHEN)],
    what: Annotated[str, Field(description="in the member's own words and language")],
) -> str:
    """Remind the member of something later."""
    return _arrange(context, when_in(when), what)


@action(command="remind", part_of="remind_me")
def _remind(context: Context, text: str = "") -> str:
    """Set a reminder, such as: in 10 minutes stretch."""
    return _arrange(context, *split_request(text))


@action(repeatable=True)
def _deliver(context: Context, key: str, what: str, language: str = "") -> str:
    """Say a reminder that is due."""
    context.state().delete(key)
    name = "" if context.room.is_dm else plain_name(context.person.name)
    if (language or current_language() or ENGLISH) != ENGLISH:
        return f"⏰ {name}: {what}" if name else f"⏰ {what}"
    return f"Reminder for {name}: {what}" if name else f"Reminder: {what}"


@action(
    command="reminders",
    part_of="remind_me",
    examples={
        "show my reminders": {},
        "cancel reminder 2": {"cancel": "2"},
        "what reminders do I have?": {},
        "cancel all my reminders": {"cancel": "all"},
    },
)
def list_reminders(
    context: Context,
    cancel: Annotated[str, Field(description="a number from the list, or all")] = "",
) -> str:
    """List your reminders, or cancel one: cancel 2, or cancel all."""
    if not (waiting := _waiting(context)):
        return (
            tr("You have no reminders.")
            if context.room.is_dm
            else tr("You have no reminders here.")
        )
    if cancel:
        return _cancel(context, waiting, cancel)
    lines = (_line(context, number, each) for number, (_, each) in enumerate(waiting, 1))
    return "\n".join([*lines, tr("To cancel one: /reminders cancel NUMBER")])


@action(
    command="timezone",
    part_of="remind_me",
    repeatable=True,
    examples={
        "change my time zone to Berlin": {"place": "Berlin"},
        "set my timezone to New York": {"place": "New York"},
    },
)
def set_time_zone(
    context: Context, place: Annotated[str, Field(description="in English")] = ""
) -> str:
    """Set your time zone for reminders, by a large city such as Berlin."""
    if place:
        try:
            _keep_zone(context, zone_named(place))
        except InvalidValue as error:
            raise ActionError(no_such_zone(error)) from None
    if not (known := context.state().get(ZONE)):
        return tr("I do not know your time zone. Tell me, as in: /timezone Berlin")
    if context.room.is_dm or known["told_in"] == context.room.id:
        return tr("Your time zone is {zone}.", zone=zone_in_words(known["key"]))
    return tr("I know your time zone. Ask me in a DM to see it.")


def _arrange(context: Context, when: NamedTime, what: str) -> str:
    if not (what := what.strip()):
        raise ActionError(tr("Remind you of what? Write it like: /remind in 10 minutes stretch"))
    if len(what) > LONGEST_REMINDER:
        raise ActionError(
            tr("That is over the limit of {most} characters. Shorten it.", most=LONGEST_REMINDER)
        )
    state, now = context.state(), context.now
    known = state.get(ZONE)
    zone = when.zone or (ZoneInfo(known["key"]) if known else None)
    if when.is_local and not zone:
        raise ActionError(tr(WHICH_ZONE))
    due = when.after(now, zone)
    if isinstance(when.zone, ZoneInfo):
        _keep_zone(context, when.zone)
    # A clock time or a wait, and never both: together they would tell a group the member's zone.
    local = _moment_in_words(due.astimezone(zone)) if when.is_local else None
    key = secrets.token_hex(8)
    id_ = context.later(due, _deliver, key=key, what=what, language=current_language())
    try:
        state.set(
            key,
            {"id": id_, "room": context.room.id, "due": due, "local": local, "what": what},
        )
    except ActionError:
        context.cancel(id_)
        raise
    if _other_language():
        return f"⏰ {local or _wait_in_words(due - now)}: {_brief(what)}"
    said = f"{local}, your time" if local else in_words(due - now)
    return f"I will remind you {said}: {_brief(what)}"


def _other_language() -> str:
    """The member's, unless it is English or Babel has no words for its times."""
    if (language := current_language()) in ("", ENGLISH):
        return ""
    from babel import localedata

    return language * localedata.exists(language)


def _moment_in_words(at: datetime) -> str:
    if not (language := _other_language()):
        return f"on {at:%A %d %B %Y at %H:%M}"
    from babel.dates import format_date

    return f"{format_date(at, 'full', language)}, {at:%H:%M}"


def _wait_in_words(wait: timedelta) -> str:
    if not (language := _other_language()):
        return in_words(wait)
    from babel.dates import format_timedelta

    # A unit is used only from three of it, so that 90 minutes are not rounded to two hours.
    return format_timedelta(
        max(wait, timedelta()), threshold=3, add_direction=True, locale=language
    )


def _keep_zone(context: Context, zone: ZoneInfo) -> None:
    context.state().set(ZONE, {"key": zone.key, "told_in": context.room.id})


def _waiting(context: Context) -> list[tuple[str, Any]]:
    """Soonest first. Outside a DM, only those that were set in this very room."""
    state, room, shown = context.state(), context.room, []
    for key, each in state.items():
        if key != ZONE and _due(each) + GIVEN_UP_AFTER < context.now:
            state.delete(key)
        elif key != ZONE and (room.is_dm or each["room"] == room.id):
            shown.append((key, each))
    return sorted(shown, key=lambda pair: _due(pair[1]))


def _cancel(context: Context, waiting: list[tuple[str, Any]], which: str) -> str:
    numbered = {str(number): [pair] for number, pair in enumerate(waiting, 1)} | {"all": waiting}
    word = re.sub(r"^(cancel|delete|remove)\b|[\s#.]", "", which.strip().lower())
    if not (chosen := numbered.get(word)):
        raise ActionError(tr("Write /reminders cancel with a number from /reminders, or with: all"))
    for key, each in chosen:
        context.cancel(each["id"])
        context.state().delete(key)
    if len(chosen) > 1:
        return trn("Cancelled {count} reminder.", "Cancelled {count} reminders.", len(chosen))
    return tr("Cancelled: {what}", what=_brief(chosen[0][1]["what"]))


def _line(context: Context, number: int, reminder: Any) -> str:
    when = reminder["local"] or _wait_in_words(_due(reminder) - context.now)
    return f"{number}) {_brief(reminder['what'])}, {when}"


def _due(reminder: Any) -> datetime:
    return datetime.fromisoformat(reminder["due"])


def _brief(what: str) -> str:
    return cut(" ".join(what.split()), LONGEST_SHOWN)
