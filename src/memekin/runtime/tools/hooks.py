"""Plugins' hooks around a turn. One that fails is named to the owner, and rests for a while."""

import asyncio
from dataclasses import replace
from datetime import datetime, timedelta
from functools import lru_cache

from memekin.actions.plugins import Hook, Plugins
from memekin.actions.registry import listening
from memekin.core.errors import ActionError
from memekin.core.tasks import Tasks
from memekin.core.text import well_formed
from memekin.runtime.prompt.text import quoted_within
from memekin.runtime.records.action_log import Provenance
from memekin.runtime.records.turns import TurnRequest, TurnResult
from memekin.runtime.tools.context import LiveContext, PluginServices
from memekin.runtime.tools.executor import trouble
from memekin.safety.links import not_from

CONTEXT_SECONDS, AFTER_SECONDS = 2, 30
RESTS_FOR = timedelta(minutes=1)
LINE_TOKENS, MOST_AT_ONCE, MOST_LISTS = 150, 200, 256


class Hooks:
    def __init__(self, plugins: Plugins, services: PluginServices, tasks: Tasks) -> None:
        self._plugins = plugins
        self._services = services
        self._tasks = tasks
        self._resting: dict[Hook, datetime] = {}
        self._for_the_prompt = lru_cache(MOST_LISTS)(self._prompt_hooks)

    async def with_context(self, request: TurnRequest) -> TurnRequest:
        if not (hooks := self._for_the_prompt(request.character.actions)):
            return request
        calls = (self._call(hook, "prompt_context", request, CONTEXT_SECONDS) for hook in hooks)
        lines, provenance, vouched = [], Provenance(), []
        for line, context in filter(None, await asyncio.gather(*calls)):
            if isinstance(line, str) and line.strip():
                text = well_formed(line[: LINE_TOKENS * 10])
                lines.append(f"You are aware: {quoted_within(text, LINE_TOKENS)}")
                provenance |= context.effects.recalled
                vouched += not_from([request.text, context.person.name, *context.fed], text)
        hints = (*lines, *request.hints)
        return replace(request, hints=hints, provenance=provenance, vouched=tuple(vouched))

    def after(self, request: TurnRequest, result: TurnResult) -> None:
        """Beside the reply's sending, which does not wait for them."""
        if result.is_empty or request.is_gentle or request.words_only:
            return
        reply = result.remembered
        for hook in self._plugins.after_turn:
            if len(self._tasks) < MOST_AT_ONCE and hook.is_for(request.character.actions):
                self._tasks.spawn(self._after(hook, request, reply), f"the plugin {hook.plugin}")

    def _prompt_hooks(self, listed: tuple[str, ...]) -> list[Hook]:
        """A built-in plugin is not among the loaded, and is looked at only if it is listed."""
        plugins = self._plugins
        built_in = (each for each in listening(listed, plugins) if each not in plugins.loaded)
        hooks = (*plugins.prompt_context, *(it for each in built_in for it in each.prompt_context))
        return [hook for hook in hooks if hook.is_for(listed)]

    async def _after(self, hook: Hook, request: TurnRequest, reply: str) -> None:
        member = await self._services.memory.members.of(request.message.author.id)
        if not member.opted_out:
            await self._call(hook, "after_turn", request, AFTER_SECONDS, reply=reply)

    async def _call(
        self, hook: Hook, name: str, request: TurnRequest, seconds: float, **more: str
    ) -> tuple[object, LiveContext] | None:
        clock, limit = self._services.clock, asyncio.timeout(seconds)
        if hook in self._resting and clock.now() < self._resting[hook]:
            return None
        try:
            with self._services.context(hook.plugin, request, replies=False) as context:
                async with limit:
                    result = await hook.call(context=context, message=request.text, **more)
        except ActionError as error:  # told why, a model does not make up what is missing
            return (str(error), context) if hook.part_of else None
        except Exception as error:  # noqa: BLE001 - a plugin never stops the cast
            self._resting[hook] = clock.now() + RESTS_FOR
            blame_hook(
                self._services, hook.plugin, name, error, seconds if limit.expired() else None
            )
            return None
        return result, context


def blame_hook(
    services: PluginServices, plugin: str, hook: str, error: Exception, seconds: float | None
) -> str:
    """Tell the owner, and return those words. `seconds` is any limit that it ran past."""
    text = f"The hook {hook} of the plugin {plugin} {trouble(error, seconds)}"
    services.alert(f"hook {plugin} {hook}", text)
    return text
