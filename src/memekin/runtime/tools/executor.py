"""Running an action: if it is allowed, for a limited time, and at most once.

A turn that is taken again after a crash gets the recorded results. An action that the crash
interrupted is reported to the owner and the model, and is run again only if it is `repeatable`.
"""

import asyncio
import json
import logging
import traceback
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from pathlib import Path

from memekin.actions.plugins import Action, Arguments
from memekin.core.errors import ActionError, BadArguments, MemekinError, StoreUnavailable
from memekin.core.messages import Message, Person
from memekin.core.text import cut, translatable, well_formed
from memekin.languages import tr
from memekin.memory.turns import TURNS, StoredTurn
from memekin.runtime.prompt.text import Labels
from memekin.runtime.records.action_log import ACTION_LOGS, ActionEffects, ActionLog, ActionResult
from memekin.runtime.records.events import KEPT_FOR, event_id
from memekin.runtime.records.traces import TRACES, Decision, Outcome
from memekin.runtime.records.turns import TurnRequest
from memekin.runtime.tools.context import LiveContext, PluginServices
from memekin.runtime.tools.data import texts_in
from memekin.safety.links import not_from

LONGEST_RESULT = 4_000
SLACK = timedelta(seconds=30)
"""For a slow database, before another process's action is taken to have been cut off."""
IN_DOUBT = translatable("It may or may not have been done, and it was not tried again.")

log = logging.getLogger(__name__)


def with_people(
    action: Action, arguments: Arguments, message: Message, window: Sequence[StoredTurn]
) -> Arguments:
    """Only somebody in the conversation can be meant, so a model cannot make up an id."""
    pointed_at = message.member or (message.quote.author if message.quote else None)
    present = [Person(turn.speaker_id, turn.speaker) for turn in window if not turn.by_bot]
    present += filter(None, (message.author, pointed_at))
    found = {}
    for parameter in action.people:
        if (name := arguments.get(parameter)) is not None:
            found[parameter] = asdict(_called(str(name), present))
        elif pointed_at:
            found[parameter] = asdict(pointed_at)
    return {**arguments, **found}


def _called(name: str, present: Sequence[Person]) -> Person:
    meant = {each.id: each for each in present if _plain(each.name) == _plain(name)}
    if len(meant) != 1:
        raise BadArguments(
            tr("More than one member has that name. Reply to their message instead.")
            if meant
            else tr(
                "Nobody who has spoken here lately has that name. Reply to their message instead."
            )
        )
    return meant.popitem()[1]


def _plain(name: str) -> str:
    return Labels({}).of("", name).casefold()


@dataclass(frozen=True, slots=True)
class ActionExecutor:
    owners: Collection[str]
    services: PluginServices

    async def refusal(self, action: Action, request: TurnRequest) -> str:
        """It goes by who sent the message alone, so nothing that anybody writes can sway it."""
        who = action.options.who
        if who == "everyone" or request.privileged or request.message.author.id in self.owners:
            return ""
        if who == "moderators" and (await request.standing()).moderates:
            return ""
        return (
            tr("Only the bot’s owner may do that.")
            if who == "owner"
            else tr("Only moderators may do that.")
        )

    async def earlier(self, request: TurnRequest) -> list[ActionResult]:
        """What was done when this turn was taken before."""
        found = await self.services.store.get_many(ACTION_LOGS, [turn.key for turn in request.said])
        results = [ran for action_log in found.values() for ran in await self._closed(action_log)]
        return [await self._unless_forgotten(ran) for ran in results]

    async def perform(
        self, action: Action, arguments: Arguments, request: TurnRequest
    ) -> ActionResult:
        """Raises `BadArguments`, before anything is done."""
        checked, options = action.check(arguments), action.options
        ran = ActionResult(action=action.name, arguments=as_shown(action, arguments))
        if not options.repeatable:
            until = self.services.clock.now() + timedelta(seconds=options.timeout) + SLACK
            await self._note(request, replace(ran, running_until=until))
        ran = await self._run(action, checked, request, ran, json.dumps(arguments))
        await self._note(request, ran)
        return ran

    async def report_interrupted(self) -> None:
        """For those whose turn is never taken again."""
        store, now = self.services.store, self.services.clock.now()
        for action_log in await store.all(ACTION_LOGS):
            if all(ran.running_until < now for ran in action_log.results if ran.running_until):
                await self._closed(action_log)
                if trace := await store.get(TRACES, action_log.event):
                    await self._bury(action_log, trace.decision)

    async def _bury(self, action_log: ActionLog, decision: Decision) -> None:
        if decision.outcome is Outcome.SILENT:
            names = ", ".join(dict.fromkeys(ran.action for ran in action_log.results))
            text = f"{names} ran for {action_log.person}, who got no reply: {decision.reason}."
            self.services.alert(f"unanswered {action_log.turn}", f"Before a restart, {text}")
        await self.services.store.write(ACTION_LOGS.delete(action_log.turn))

    async def _run(
        self,
        action: Action,
        arguments: Arguments,
        request: TurnRequest,
        ran: ActionResult,
        given: str,
    ) -> ActionResult:
        """`given` is the arguments as JSON, whole."""
        limit = asyncio.timeout(action.options.timeout)
        try:
            with self.services.context(action.plugin, request) as context:
                context.begin_action(texts_in(given), by_staff=action.options.who != "everyone")
                async with limit:
                    result = await action.call(arguments, context)
        except StoreUnavailable:
            raise
        except ActionError as error:
            return await _vouching(replace(ran, result=_capped(str(error)), failed=True), context)
        except Exception as error:  # noqa: BLE001 - a plugin never stops the cast
            self._blame(action, error, timed_out=limit.expired())
            what = tr("The action took too long.") if limit.expired() else tr("The action failed.")
            doubt = f" {tr(IN_DOUBT)}" * (not action.options.repeatable)
            return replace(ran, result=what + doubt, failed=True, in_doubt=True)
        return await completed(ran, result, context)

    def _blame(self, action: Action, error: Exception, *, timed_out: bool) -> None:
        what = trouble(error, action.options.timeout if timed_out else None)
        text = f"The action {action.name} of the plugin {action.plugin} {what}"
        self.services.alert(f"action {action.name}", text)

    async def _note(self, request: TurnRequest, ran: ActionResult) -> None:
        store, key = self.services.store, request.said[0].key
        action_log = await store.get(ACTION_LOGS, key)
        finished = (
            [each for each in action_log.results if not each.running_until] if action_log else []
        )
        expires = self.services.clock.now() + KEPT_FOR
        action_log = ActionLog(
            key,
            event_id(request.message),
            request.message.author.id,
            expires,
            (*finished, ran),
        )
        await store.write(ACTION_LOGS.put(action_log), durable=True)

    async def _closed(self, action_log: ActionLog) -> tuple[ActionResult, ...]:
        if not (cut_off := [ran for ran in action_log.results if ran.running_until]):
            return action_log.results
        text = f"The action {cut_off[0].action}, for {action_log.person}, was cut off. {IN_DOUBT}"
        self.services.alert(f"cut off {action_log.turn}", text)
        result = tr("The action was cut off by a restart.") + " " + tr(IN_DOUBT)
        results = tuple(
            replace(ran, result=result, failed=True, in_doubt=True, running_until=None)
            if ran in cut_off
            else ran
            for ran in action_log.results
        )
        await self.services.store.amend(
            ACTION_LOGS, action_log.turn, lambda j: replace(j, results=results)
        )
        return results

    async def _unless_forgotten(self, ran: ActionResult) -> ActionResult:
        sources = set(ran.effects.recalled.sources)
        if len(await self.services.store.get_many(TURNS, sources)) == len(sources):
            return ran
        return replace(
            ran, result=tr("What it found has since been forgotten."), effects=ActionEffects()
        )


async def completed(ran: ActionResult, result: str, context: LiveContext) -> ActionResult:
    """With what a plugin's code returned, and all that it asked of its context."""
    ran = replace(ran, result=_capped(result), effects=context.effects_of(_capped(result)))
    return await _vouching(ran, context)


async def _vouching(ran: ActionResult, context: LiveContext) -> ActionResult:
    text = f"{ran.result}\n{ran.effects.shows}"
    return replace(ran, vouched=tuple(await asyncio.to_thread(not_from, context.fed, text)))


def trouble(error: Exception, seconds: float | None) -> str:
    """What a plugin's code did, for the owner. Another's error may quote a member or a secret."""
    if seconds is not None:
        return f"did not finish in {seconds:g} s. It may hang, or block."
    if isinstance(error, MemekinError):
        return f"failed. {error}"
    frames = traceback.extract_tb(error.__traceback__)[-1:]
    where = "".join(f" at {Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    log.debug("In full:", exc_info=error)
    return f"raised {type(error).__name__}{where}. `memekin -v run` logs the traceback."


def as_shown(action: Action, arguments: Arguments) -> str:
    """With people by their names again, as a model knows them."""
    named = {
        key: value["name"] for key, value in arguments.items() if key in action.people and value
    }
    return _capped(json.dumps({**arguments, **named}, ensure_ascii=False))


def _capped(text: str) -> str:
    return well_formed(cut(text, LONGEST_RESULT))
