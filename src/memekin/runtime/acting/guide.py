"""Actions for a small model, which cannot choose one, but can fill in a form."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cachetools import LRUCache

from memekin.actions.action import Action, Arguments
from memekin.core.errors import BadArguments
from memekin.core.models import ChatMessage, Completion, Sampling, Vectors
from memekin.core.text import without_quotations
from memekin.memory.vectors import Vectorizer
from memekin.memory.words import terms
from memekin.runtime.acting.deeds import Deed
from memekin.runtime.acting.stint import Stint, parsed
from memekin.runtime.fitting import quoted_within
from memekin.runtime.mind import Mind

NEAR = 0.3
VECTORS_KEPT, MOST_EXAMPLES = 2048, 6
MESSAGE_TOKENS, RESULT_TOKENS = 150, 200
FORM = "{description}\nFill in its arguments as JSON, with words from the message only: {fields}"
TELL = "You did that, and the result is {result}. Tell them the result."

_EXACT = Sampling(temperature=0, max_tokens=120)
_POLITENESS = re.compile(
    r"(?i)^\W*(?:(?:hey|hi|ok|okay|so|now|and|also|please|pls|just|go|(?:can|could|would|will) "
    r"(?:you|u)|let'?s|i (?:want|need|would like|'d like) you to)\W+)*"
)


class Guide:
    def __init__(self, vectors: Vectorizer) -> None:
        self._vectors = vectors
        self._known: LRUCache[str, Vectors] = LRUCache(VECTORS_KEPT)

    async def asked_for(self, actions: Sequence[Action], text: str) -> Action | None:
        """The one that a sentence opens like and is near to in meaning. It calls no chat model."""
        scores = []
        for request in _requests(without_quotations(text)):
            for action in actions:
                if wordings := [w for w in _wordings(action) if _opens_like(request, w)]:
                    scores.append((await self._nearness(request, wordings), action))
        near = [(nearness, action) for nearness, action in scores if nearness >= NEAR]
        return max(near, key=lambda pair: pair[0])[1] if near else None

    async def _nearness(self, text: str, wordings: Sequence[str]) -> float:
        if (vector := await self._vectors.plain(text)) is None:
            return NEAR
        for wording in wordings:
            if (
                wording not in self._known
                and (own := await self._vectors.plain(wording)) is not None
            ):
                self._known[wording] = own
        return max(
            (float(vector @ self._known[w]) for w in wordings if w in self._known), default=0
        )


@dataclass(slots=True, kw_only=True)
class GuidedStint(Stint):
    """It has the one action that the message asks for."""

    @property
    def reserved(self) -> int:
        return 0

    async def play(
        self, messages: Sequence[ChatMessage], mind: Mind
    ) -> tuple[list[ChatMessage], Completion]:
        result = self.deeds[-1].result if self.deeds else await self._result(mind)
        told = TELL.format(result=quoted_within(result or "Done.", RESULT_TOKENS))
        *start, last = messages
        talk = [*start, replace(last, text=f"{last.text}\n{told}")]
        return talk, await mind.think(talk)

    async def _result(self, mind: Mind) -> str:
        (action,) = self.actions.values()
        text = self.cue.request
        problem = await self.performer.refusal(action, self.cue)
        talk = _form(action, text)
        for _ in range(0 if problem else 2):
            written = "{}"
            if action.tool.schema.get("properties"):
                written = (await mind.think(talk, shape=action.tool.schema, sampling=_EXACT)).text
            try:
                arguments = _grounded(parsed(written), text, action)
                return await self.do(action.name, json.dumps(arguments))
            except BadArguments as error:
                problem = f"That could not be done. {error}"
                talk += ChatMessage("assistant", written), ChatMessage("user", problem)
        self.deeds.append(Deed(action=action.name, arguments="{}", result=problem, failed=True))
        return problem


def _requests(text: str) -> list[str]:
    clauses = re.split(r"(?<=[.!?])\s+|\n", text)[:8]
    return [request for clause in clauses if (request := _POLITENESS.sub("", clause))]


def _wordings(action: Action) -> list[str]:
    first_sentence = re.split(r"(?<=\.)\s|\n", action.tool.description)[0]
    examples = (_POLITENESS.sub("", each) for each in action.options.examples or ())
    return [re.sub(r"[_.-]+", " ", action.name), first_sentence, *examples]


def _opens_like(request: str, wording: str) -> bool:
    """Both are commands with one verb, or questions with one question word."""
    first, other = (re.findall(r"\w+", each.casefold())[:1] for each in (request, wording))
    return first == other


def _form(action: Action, text: str) -> list[ChatMessage]:
    fields = ", ".join(
        f"{name} ({about})" if (about := field.get("description")) else name
        for name, field in action.tool.schema.get("properties", {}).items()
    )
    talk = [ChatMessage("system", FORM.format(description=action.tool.description, fields=fields))]
    for said, arguments in list((action.options.examples or {}).items())[:MOST_EXAMPLES]:
        talk.append(ChatMessage("user", quoted_within(said, MESSAGE_TOKENS)))
        talk.append(ChatMessage("assistant", json.dumps(dict(arguments), ensure_ascii=False)))
    return [*talk, ChatMessage("user", quoted_within(text, MESSAGE_TOKENS))]


def _grounded(arguments: Arguments, text: str, action: Action) -> Arguments:
    """Less the optional values that the model made up."""
    said = {*terms(text), *re.findall(r"\d+", text)}
    required = action.tool.schema.get("required", ())
    return {
        name: value
        for name, value in arguments.items()
        if name in required
        or isinstance(value, bool)
        or (value is not None and not said.isdisjoint([str(value), *terms(str(value))]))
    }
