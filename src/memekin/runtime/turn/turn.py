"""One character's turn: from what was said to what it says, if anything."""

import logging
from dataclasses import dataclass, replace
from datetime import datetime
from functools import reduce
from operator import or_

from memekin.core.errors import ModelError
from memekin.core.reasons import Reason
from memekin.runtime.prompt.builder import PromptBuilder
from memekin.runtime.records.traces import Decision, Excerpt, Outcome
from memekin.runtime.records.turns import TurnRequest, TurnResult
from memekin.runtime.tools.hooks import Hooks
from memekin.runtime.turn.generate import Generation, ReplyGenerator
from memekin.runtime.turn.guards import Guards, with_the_truth
from memekin.runtime.turn.perceive import Perception
from memekin.runtime.turn.retelling import RetellingCheck
from memekin.runtime.turn.screen import ReplyScreen
from memekin.runtime.turn.speak import Speaker
from memekin.runtime.turn.tool_choice import ToolSelector
from memekin.safety.screen import ADDRESS, LINK
from memekin.spending.caps import CapReached

MOST_TRACED = 30
"""Of the lines from before the window."""

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, kw_only=True)
class TurnTaker:
    generator: ReplyGenerator
    guards: Guards
    hooks: Hooks
    perception: Perception
    prompts: PromptBuilder
    retelling: RetellingCheck
    screen: ReplyScreen
    speaker: Speaker | None
    tools: ToolSelector

    async def take(self, request: TurnRequest) -> TurnResult:
        """Guards, perceive, prompt, generate, screen, speak."""
        if fixed := await self.guards.check(request):  # distress, a pause, limits
            return fixed
        request = await self.perception.perceive(request)  # pictures, emotion, mood, plugins' lines
        if request.sulks:
            sulking = Decision.silent(Reason.SULKING, character=request.character.id)
            return _with_mood_and_truth(request, TurnResult(decision=sulking))
        tools = await self.tools.offered_to(request) if request.character.actions else None
        prompt = await self.prompts.build(request, reserved=tools.reserved if tools else 0)
        generation = self.generator.begin(request, prompt, tools)
        try:
            written = await generation.write()  # the model and its actions
            result = await self.screen.check(written, generation)
            if again := await generation.write_again_after(result):
                result = _better(await self.screen.check(again, generation), result)
        except (CapReached, ModelError) as error:
            if not generation.action_results:  # once an action has run there is a reply
                return _with_mood_and_truth(request, await self.guards.excuse(request, error))
            log.error("%s gives an action's result as it is. %s", request.character.name, error)
            result = await self.screen.check("", generation)
        result = await self.screen.with_action_results(result, generation)
        self.hooks.after(request, result)
        said, ran = result.remembered, generation.action_results
        kept_from = await self.retelling.retold_from(generation.prompt, said, ran)
        result = _with_mood_and_truth(request, _accounted_for(result, generation, kept_from))
        return await self.speaker.with_voice(request, result) if self.speaker else result


def _better(second: TurnResult, first: TurnResult) -> TurnResult:
    unvouched = (kind for kind in first.withheld if kind in (LINK, ADDRESS))
    withheld = tuple(dict.fromkeys((*unvouched, *second.withheld)))
    return replace(first if second.is_empty else second, withheld=withheld)


def _accounted_for(
    result: TurnResult, generation: Generation, kept_from: datetime | None
) -> TurnResult:
    """With its reason, its cost and what it was made from."""
    request, prompt, ran = generation.request, generation.prompt, generation.action_results
    recalled = (each.effects.recalled for each in ran)
    provenance = reduce(or_, recalled, prompt.provenance | request.provenance)
    provenance = replace(provenance, kept_from=kept_from)
    outcome, kind, reason = Outcome.REPLIED, request.kind, request.reason or request.kind.says()
    if result.is_empty and ran:
        outcome = Outcome.REACTED
    elif result.is_empty:
        outcome, kind, reason = Outcome.SILENT, Reason.NOTHING_USABLE, Reason.NOTHING_USABLE.says()
    decision = Decision(
        outcome=outcome,
        kind=kind,
        reason=reason + f"; kept out: {', '.join(result.withheld)}" * bool(result.withheld),
        character=request.character.id,
        recalled=(*provenance.sources, *provenance.also_shown[:MOST_TRACED]),
        knowledge=tuple(Excerpt(each.source, each.text) for each in prompt.passages),
        actions=tuple(each.action for each in ran),
        tokens=generation.model.cost.tokens,
        prompt_tokens=generation.model.prompt_tokens,
        dollars=generation.model.cost.dollars,
        is_free=generation.model.cost.is_free,
        is_public=not result.withheld,
    )
    return replace(result, decision=decision, provenance=provenance, action_results=tuple(ran))


def _with_mood_and_truth(request: TurnRequest, result: TurnResult) -> TurnResult:
    """A message that met a limit leaves no mood, and is kept as it came."""
    if result.decision.limited_until or request.stance is None:
        return result
    result = replace(
        result,
        decision=replace(result.decision, mood=request.stance.mood.name),
        said=request.said,
        mood_update=request.mood_update,
        face=request.stance.face,
        is_serious=request.is_gentle,
    )
    return with_the_truth(request, result)
