"""A scorecard that is made beside a running cast, with its models and under its caps."""

import asyncio
from dataclasses import dataclass, field
from typing import Literal

from memekin.app import App, Project, open_app
from memekin.characters import Character
from memekin.config.prices import price_of
from memekin.core.clock import FakeClock
from memekin.core.errors import MemekinError
from memekin.core.tasks import report
from memekin.evaluation.play import expected_tokens, play, project_for
from memekin.evaluation.scenes import BEGINS, Scenes
from memekin.evaluation.scoring import PlayedLine, Scorecard
from memekin.spending.caps import Charge, Cost, Purpose


@dataclass(frozen=True, slots=True)
class Miss:
    topic: str
    fault: str
    who: str
    said: str
    reply: str


@dataclass(slots=True, kw_only=True)
class ScorecardRun:
    character: str
    model: str
    messages: int
    expected_tokens: int
    expected_dollars: float | None
    """None if the price is not known."""
    state: Literal["planned", "running", "done", "stopped"] = "planned"
    answered: int = 0
    misses: list[Miss] = field(default_factory=list)
    score: Scorecard | None = None
    problem: str | None = None


class Scorecards:
    """One at a time. The latest is kept until the process ends."""

    def __init__(self, app: App) -> None:
        self.latest: ScorecardRun | None = None
        self._app = app
        self._task: asyncio.Task[None] | None = None

    @property
    def is_running(self) -> bool:
        return bool(self._task and not self._task.done())

    async def plan(self, character: Character) -> ScorecardRun:
        scenes = await asyncio.to_thread(Scenes.bundled)
        model = project_for(self._app.project, character, scenes).settings.model
        price = await asyncio.to_thread(price_of, model)
        read, written = expected_tokens(self._app, character, scenes)
        return ScorecardRun(
            character=character.id,
            model=model.name,
            messages=len(scenes.spoken),
            expected_tokens=read + written,
            expected_dollars=price.of(read, written) if price else None,
        )

    def start(self, run: ScorecardRun) -> None:
        character = self._app.project.cast[run.character]
        self.latest, run.state = run, "running"
        self._task = self._app.tasks.start(self._run(run, character))

    async def stop(self) -> None:
        if self._task and self.latest and self._task.cancel():
            await asyncio.wait([self._task])
            self.latest.state = "stopped"

    async def _run(self, run: ScorecardRun, character: Character) -> None:
        try:
            scenes = await asyncio.to_thread(Scenes.bundled)
            played = await self._play(
                run, project_for(self._app.project, character, scenes), scenes
            )
            run.score = Scorecard.of(played, is_priced=run.expected_dollars is not None)
        except MemekinError as error:
            run.problem = str(error)
        except Exception as error:  # noqa: BLE001 (a task's boundary)
            report("the scorecard", error)
            run.problem = "Something went wrong. Memekin's log says what."
        finally:
            run.state = "done" if run.score else "stopped"

    async def _play(self, run: ScorecardRun, project: Project, scenes: Scenes) -> list[PlayedLine]:
        played, clock, meter = list[PlayedLine](), FakeClock(BEGINS), self._app.meter
        charge, is_free = Charge(Purpose.SCORECARD, run.character), project.settings.model.is_free
        await meter.require_room(charge, is_free=is_free)
        async with open_app(project, clock=clock, throwaway=True, lender=self._app) as app:
            await app.start_models()
            async for each in play(app, clock, scenes):
                played.append(each)
                run.answered += 1
                if each.fault:
                    line = each.line
                    run.misses.append(Miss(line.topic, each.fault, line.who, line.say, each.reply))
                is_unpriced = run.expected_dollars is None and not each.dollars
                tokens = each.tokens
                meter.count(
                    charge, Cost(tokens, each.dollars, tokens * is_free, tokens * is_unpriced)
                )
                if run.answered < run.messages:
                    await meter.require_room(charge, is_free=is_free)
        return played
