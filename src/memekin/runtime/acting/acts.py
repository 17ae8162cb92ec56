"""Which actions a turn is offered."""

from collections.abc import Sequence
from dataclasses import dataclass

from memekin.actions.action import Action
from memekin.actions.repertoire import Repertoire
from memekin.memory.turns import StoredTurn
from memekin.memory.words import terms
from memekin.runtime.acting.guide import GuidedStint
from memekin.runtime.acting.performer import Performer
from memekin.runtime.acting.requests import asked_for
from memekin.runtime.acting.stint import TOOLS_SHARE, Stint
from memekin.runtime.cue import Cue
from memekin.runtime.persona import ROOMY_TOKENS
from memekin.runtime.priority import SharedModels, tool_cost


@dataclass(frozen=True, slots=True)
class Acts:
    models: SharedModels
    performer: Performer
    repertoire: Repertoire

    async def stint_for(self, cue: Cue, window: Sequence[StoredTurn]) -> Stint | None:
        """Only a member's own message sets an action off, and /retry does not do so again."""
        is_asked = cue.impulse.may_act if cue.impulse else not cue.message.author.is_bot
        if cue.words_only or not (cue.character.actions and is_asked):
            return None
        actions = await self.repertoire.of(cue.character.actions)
        actions = [each for each in actions if cue.place.owner or not each.options.private]
        budget = self.models.of(cue.character).prompt_tokens
        if budget >= ROOMY_TOKENS:
            kind, actions = Stint, _most_apt(actions, cue.text, int(budget * TOOLS_SHARE))
        else:
            asked = asked_for(actions, cue.request)
            kind, actions = GuidedStint, [asked] if asked else []
        if not actions:
            return None
        return kind(
            cue=cue,
            window=window,
            actions={action.name: action for action in actions},
            performer=self.performer,
            earlier=await self.performer.earlier(cue),
            budget=budget,
        )


def _most_apt(actions: Sequence[Action], text: str, room: int) -> list[Action]:
    """All of them if they fit, so that the prompt's start stays the same. Never none."""
    costs = {action: tool_cost(action.tool) for action in actions}
    if sum(costs.values()) <= room:
        return list(actions)
    said, kept = set(terms(text)), set[Action]()

    def distance(action: Action) -> int:
        about = f"{action.name.replace('_', ' ')} {action.tool.description}"
        return -len(said.intersection(terms(about)))

    for action in sorted(actions, key=distance):
        if costs[action] <= room or not kept:
            kept.add(action)
            room -= costs[action]
    return [action for action in actions if action in kept]
