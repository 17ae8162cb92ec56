"""Playing the script to the cast, and counting what came of it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from memekin.actions.plugins import Plugins
from memekin.app import App, Project, open_app
from memekin.characters import Cast
from memekin.config.sections import Mode
from memekin.core.clock import FakeClock
from memekin.core.messages import Part
from memekin.rehearsal.script import BEGINS, ScriptLine, lines_of
from memekin.rehearsal.stage import ROOM, Stage
from memekin.runtime.posts.post_log import POSTS, PostState
from memekin.runtime.records.traces import TRACES, Outcome
from memekin.schedule.schedules import PostMode, Schedule, Target
from memekin.schedule.zones import zone_named

SAMPLES = Target("sample")
SAMPLE_HOURS = (9, 12, 15, 18, 21)


@dataclass(frozen=True, slots=True)
class TranscriptEntry:
    """An entry in the transcript."""

    at: datetime
    what: ScriptLine | Part


@dataclass(slots=True)
class RehearsalTotals:
    members_lines: int = 0
    messages: Counter[str] = field(default_factory=Counter)
    reactions: Counter[str] = field(default_factory=Counter)
    posts: Counter[str] = field(default_factory=Counter)
    tokens: Counter[str] = field(default_factory=Counter)
    """Those of each character's messages."""
    all_tokens: int = 0
    troubles: Counter[str] = field(default_factory=Counter)
    """Why a call went unanswered, or a post unmade."""

    def share_of(self, messages: int) -> float:
        return messages / max(self.members_lines + self.messages.total(), 1)

    def count(self, part: Part) -> None:
        if part.persona and part.room != ROOM:
            self.posts[part.persona.id] += 1
        elif part.persona and not part.reaction:
            self.messages[part.persona.id] += 1


async def play(
    project: Project, mode: Mode, hours: int, seed: int, show: Callable[[TranscriptEntry], None]
) -> RehearsalTotals:
    """From the next 07:00. Raises `ModelError` if the model cannot be loaded."""
    zone, totals = zone_named(project.settings.timezone), RehearsalTotals()
    start = datetime.combine(datetime.now(zone) + timedelta(days=1), BEGINS, zone)
    end, clock = start + timedelta(hours=hours), FakeClock(start.astimezone(UTC))

    def on_send(part: Part) -> None:
        totals.count(part)
        show(TranscriptEntry(clock.now().astimezone(zone), part))

    async with open_app(_for_the_stage(project), clock=clock, throwaway=True) as app:
        await app.start_models()
        await app.knowledge.refresh()
        stage = Stage(app, clock, on_send)
        await app.room_settings.set_up(ROOM, mode=mode)
        await stage.runtime.posts.tick()
        for line in lines_of(list(project.cast.values()), start, end, seed):
            await stage.wait(seconds=(line.at - clock.now()).total_seconds())
            totals.members_lines += 1
            show(TranscriptEntry(clock.now().astimezone(zone), line))
            reply_to = stage.last_line if line.is_a_reply else None
            await stage.say(line.author, line.text, reply_to=reply_to)
        await stage.wait(seconds=(end - clock.now()).total_seconds())
        await _read_the_records(app, totals)
    return totals


def _for_the_stage(project: Project) -> Project:
    """Every schedule is live, and a cast that has none is given a few. No action or hook runs."""
    cast = [
        replace(each, posts=tuple(replace(post, mode=PostMode.LIVE) for post in each.posts))
        for each in project.cast.values()
    ]
    if not any(each.posts for each in cast):
        for place, hour in enumerate(SAMPLE_HOURS[: len(cast)]):
            cast[place] = replace(
                cast[place], posts=(Schedule(to=SAMPLES, cron=f"0 {hour} * * *"),)
            )
    settings = project.settings
    memory = settings.memory.model_copy(update={"notice": ""})
    settings = settings.model_copy(update={"staff_room": None, "memory": memory})
    cast = [replace(each, actions=()) for each in cast]
    plugins = Plugins(providers=project.plugins.providers)
    return Project(settings, Cast(cast), plugins=plugins)


async def _read_the_records(app: App, totals: RehearsalTotals) -> None:
    totals.all_tokens = app.meter.tokens_used
    for trace in await app.store.all(TRACES):
        decision = trace.decision
        if decision.character:
            totals.tokens[decision.character] += decision.tokens
            totals.reactions[decision.character] += decision.outcome is Outcome.REACTED
        if decision.outcome is Outcome.FAILED or (
            decision.tokens and decision.outcome is Outcome.SILENT
        ):
            totals.troubles[f"No reply: {decision.reason}"] += 1
    for post in await app.store.all(POSTS):
        if post.state is not PostState.POSTED:
            totals.troubles[f"No post by {post.entry.character}: {post.reason}"] += 1
