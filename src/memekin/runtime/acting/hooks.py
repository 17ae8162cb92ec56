"""Plugins' hooks around a turn. One that fails is named to the owner, and rests for a while."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from memekin.actions.plugins import Hook, Plugins
from memekin.core.errors import ActionError
from memekin.core.tasks import Tasks
from memekin.core.text import well_formed
from memekin.runtime.acting.context import Services
from memekin.runtime.acting.deeds import Effects
from memekin.runtime.acting.performer import trouble
from memekin.runtime.basis import Basis
from memekin.runtime.cue import Cue
from memekin.runtime.fitting import quoted_within

CONTEXT_SECONDS, AFTER_SECONDS = 2, 30
RESTS_FOR = timedelta(minutes=1)
LINE_TOKENS, MOST_AT_ONCE = 150, 200


@dataclass(frozen=True, slots=True)
class Hints:
    lines: Sequence[str] = ()
    basis: Basis = Basis()  # noqa: RUF009 - it is frozen


class Hooks:
    def __init__(self, plugins: Plugins, services: Services, tasks: Tasks) -> None:
        self._plugins = plugins
        self._services = services
        self._tasks = tasks
        self._resting: dict[Hook, datetime] = {}

    async def hints(self, cue: Cue) -> Hints:
        if not self._plugins.prompt_context:
            return Hints()
        calls = (
            self._call(hook, "prompt_context", cue, CONTEXT_SECONDS)
            for hook in self._plugins.prompt_context
        )
        lines, basis = [], Basis()
        for line, effects in await asyncio.gather(*calls):
            if isinstance(line, str) and line.strip():
                text = well_formed(line[: LINE_TOKENS * 10])
                lines.append(f"You are aware: {quoted_within(text, LINE_TOKENS)}")
                basis |= effects.recalled
        return Hints(lines, basis)

    def after(self, cue: Cue, reply: str) -> None:
        """Beside the reply's sending, which does not wait for them."""
        for hook in self._plugins.after_turn:
            if len(self._tasks) < MOST_AT_ONCE:
                self._tasks.spawn(self._after(hook, cue, reply), f"the plugin {hook.plugin}")

    async def _after(self, hook: Hook, cue: Cue, reply: str) -> None:
        member, *_ = await self._services.memory.members.accounts_of(cue.message.author.id)
        if not member.opted_out:
            await self._call(hook, "after_turn", cue, AFTER_SECONDS, reply=reply)

    async def _call(
        self, hook: Hook, name: str, cue: Cue, seconds: float, **more: str
    ) -> tuple[object, Effects]:
        clock, limit = self._services.clock, asyncio.timeout(seconds)
        if hook in self._resting and clock.now() < self._resting[hook]:
            return None, Effects()
        try:
            with self._services.context(hook.plugin, cue, replies=False) as context:
                async with limit:
                    result = await hook.call(context=context, message=cue.text, **more)
        except ActionError:
            return None, Effects()
        except Exception as error:  # noqa: BLE001 - a plugin never stops the cast
            self._resting[hook] = clock.now() + RESTS_FOR
            what = trouble(error, seconds if limit.expired() else None)
            text = f"The hook {name} of the plugin {hook.plugin} {what}"
            self._services.alert(f"hook {hook.plugin} {name}", text)
            return None, Effects()
        return result, context.effects
