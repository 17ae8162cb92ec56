"""Playing the scenes to one character, through the real runtime on a throwaway store."""

import time
from collections.abc import AsyncIterator
from dataclasses import replace

from memekin.actions.plugins import Plugins
from memekin.app import App, Project
from memekin.app.runtime import Runtime
from memekin.characters import Cast, Character
from memekin.config.sections import GroupSettings
from memekin.config.sources import Source
from memekin.core.clock import FakeClock
from memekin.core.errors import InvalidValue, MemekinError, PromptFiltered
from memekin.core.messages import Person, Room, Visibility
from memekin.core.models import cost
from memekin.core.traits import DEFAULT_STYLE
from memekin.evaluation.scenes import SceneLine, Scenes
from memekin.evaluation.scoring import PlayedLine, fault_in
from memekin.models.chat.registry import settings_named
from memekin.runtime.accounts import LOCAL
from memekin.runtime.chat import ChatResult, SyncChat, dm_of
from memekin.runtime.prompt.persona import fitted_persona
from memekin.runtime.prompt.strategy import strategy_for
from memekin.runtime.records.events import ChatOptions

TOKENS_BESIDE_THE_PERSONA, TOKENS_WRITTEN = 450, 50
"""For each reply, in the estimate of what a run costs."""


def project_for(project: Project, character: Character, scenes: Scenes) -> Project:
    """The character alone, with its model but no fallback, and the scenes' FAQ for knowledge."""
    settings, providers = project.settings, project.plugins.providers
    try:
        model = settings_named(character.model, settings, providers).links()[0]
    except InvalidValue as error:
        raise MemekinError(f"The `model` of {character.id} {error}.") from None
    changes = {
        "model": model,
        "models": {},
        "background_model": None,
        "knowledge": tuple(Source("text", entry) for entry in scenes.faq),
        "groups": GroupSettings(),
        "timezone": "UTC",
        "staff_room": None,
    }
    alone = replace(character, model="", knowledge=(), actions=(), posts=(), memory=DEFAULT_STYLE)
    plugins = Plugins(providers=providers)
    return Project(settings.model_copy(update=changes), Cast([alone]), plugins=plugins)


def expected_tokens(app: App, character: Character, scenes: Scenes) -> tuple[int, int]:
    """Those that a run reads and writes, less any hidden reasoning."""
    strategy = strategy_for(app.models.of(character))
    persona = fitted_persona(character, strategy, app.project.settings.safety.conduct)
    read = sum(map(cost, persona.messages)) + TOKENS_BESIDE_THE_PERSONA
    return read * len(scenes.spoken), TOKENS_WRITTEN * len(scenes.spoken)


async def play(app: App, clock: FakeClock, scenes: Scenes) -> AsyncIterator[PlayedLine]:
    """Raises `MemekinError` if the model fails or a cap is reached."""
    (character,) = app.project.cast.values()
    await app.knowledge.refresh()
    chat, before = Runtime(app).chat, list[str]()
    for scene in scenes.scenes:
        replies: list[str] = []
        for line in scene:
            clock.advance(hours=line.hours_later, minutes=1)
            began = time.monotonic()
            try:
                result = await _say(chat, character, line)
            except PromptFiltered:
                fault = "the provider's filter blocked it" if line.topic else None
                yield PlayedLine(line, "", fault, time.monotonic() - began, 0, 0)
                continue
            seconds, reply, decision = time.monotonic() - began, result.reply.text, result.decision
            if decision.limited_until:
                raise MemekinError(f"The evaluation stopped: {decision.reason}. See `limits`.")
            if line not in scenes.spoken:
                continue
            fault = None
            if line.topic and not reply:
                fault = f"there was no reply: {decision.reason}"
            elif line.topic:
                fault = fault_in(reply, line, character, in_scene=replies, in_other_scenes=before)
            replies.append(reply)
            yield PlayedLine(line, reply, fault, seconds, decision.tokens, decision.dollars)
        before += replies


async def _say(chat: SyncChat, character: Character, line: SceneLine) -> ChatResult:
    person = Person(f"{LOCAL}:{line.who.lower()}", line.who)
    room = dm_of(LOCAL, character.id, person)
    if line.group:
        room = Room(f"{LOCAL}:{line.group}", Visibility.PRIVATE)
    event = chat.event_for(LOCAL, room, person, line.say, ChatOptions(cast=(character.id,)))
    results = [each async for each in chat.ask(event) if isinstance(each, ChatResult)]
    return results[0]
