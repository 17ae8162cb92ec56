"""Which action some words ask for. A tiny model cannot choose one, but can fill in a form."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain

from memekin.actions.plugins import Action, Arguments
from memekin.core.errors import BadArguments
from memekin.core.models import ChatMessage, Completion, Sampling
from memekin.core.text import without_quotations
from memekin.memory.facts.kinds import Kind, kind_of
from memekin.memory.words import terms
from memekin.runtime.prompt.text import quoted_within
from memekin.runtime.records.action_log import ActionResult
from memekin.runtime.tools.loop import Completer, ToolLoop, parsed
from memekin.runtime.tools.results import in_brief
from memekin.schedule.english import NUMBERS
from memekin.spending.models import tool_cost

MOST_CLAUSES = 8
_POLITENESS = re.compile(
    r"(?i)^\W*(?:(?:hey|hi|ok|okay|so|now|and|also|please|pls|just|go|(?:can|could|would|will) "
    r"(?:you|u)|let'?s|i (?:want|need|would like|'d like) you to)\W+)*"
)
_QUESTION_WORDS = frozenset({"what", "how", "who", "when", "where", "which", "why"})
MOST_EXAMPLES = 6
MESSAGE_TOKENS, RESULT_TOKENS = 150, 200
FORM = "{description}\nFill in its arguments as JSON, with words from the message only: {fields}"
DID, TELL = "You did that, and the result is", "Tell them the result."
_EXACT = Sampling(temperature=0, max_tokens=120)


@dataclass(frozen=True, slots=True)
class _Wording:
    """A way of asking for an action."""

    words: tuple[str, ...]
    """Without those that are its arguments."""
    telling: frozenset[str]
    """The terms among them, after the first."""


def asked_for(actions: Sequence[Action], text: str) -> Action | None:
    clauses = re.split(r"(?<=[.,!?])\s+|\n", without_quotations(text))[:MOST_CLAUSES]
    requests = [_POLITENESS.sub("", clause) for clause in clauses]
    scores = {action: max(_score(each, action) for each in requests) for action in actions}
    best = max(filter(scores.get, scores), key=scores.__getitem__, default=None)
    return best or _reminding(actions, text)


def _reminding(actions: Sequence[Action], text: str) -> Action | None:
    """Actions are described in English, but a request for a reminder is known in any language."""
    action = next((each for each in actions if each.name == "remind_me"), None)
    return action if action and kind_of(without_quotations(text)) is Kind.REMIND else None


def _score(request: str, action: Action) -> int:
    """It must open like one of the action's wordings, and then go on like it in some way."""
    words, said = _plain_words(request), set(terms(" ".join(_plain_words(request)[1:])))
    if words and words[0] in _QUESTION_WORDS and not action.options.examples:
        # "What is the weather in Oslo?" is all that anybody says for `get_weather`.
        return len(said.intersection(terms(_spaced(action.name))[-1:]))
    if not (alike := [each for each in _wordings(action) if each.words[:1] == words[:1]]):
        return 0
    if telling := said.intersection(chain(*(each.telling for each in _wordings(action)))):
        return 1 + len(telling)
    if _QUESTION_WORDS.intersection(words[1:3]):  # "remind me why I came"
        return 0
    fields = action.tool.schema.get("properties", {}).values()
    if re.search(r"\d", request) and any(field.get("type") == "integer" for field in fields):
        return 1
    return int(any(each.words[:2] == words[:2] for each in alike if not each.telling))


@lru_cache(maxsize=1024)
def _wordings(action: Action) -> list[_Wording]:
    def wording(text: str, values: Iterator[str]) -> _Wording:
        frame = _POLITENESS.sub("", text)
        for value in values:
            frame = frame.replace(value, " ")
        words = _plain_words(frame)
        return _Wording(words, frozenset(terms(" ".join(words[1:]))))

    first_sentence = re.split(r"(?<=\.)\s|\n", action.tool.description)[0]
    examples = {_spaced(action.name): {}, first_sentence: {}, **(action.options.examples or {})}
    return [
        wording(text, (value for value in arguments.values() if isinstance(value, str)))
        for text, arguments in examples.items()
    ]


def _plain_words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", text.casefold()))


def _spaced(name: str) -> str:
    return re.sub(r"[_.-]+", " ", name)


@dataclass(slots=True, kw_only=True)
class FormToolLoop(ToolLoop):
    """It has the one action that the message asks for."""

    @property
    def reserved(self) -> int:
        return 0

    async def run(
        self, messages: Sequence[ChatMessage], model: Completer
    ) -> tuple[list[ChatMessage], Completion]:
        result = self.results[-1].result if self.results else await self._result(model)
        talk = list(messages)
        if result:
            told = f"{DID} {quoted_within(result, RESULT_TOKENS)}. {TELL}"
            talk[-1] = replace(talk[-1], text=f"{talk[-1].text}\n{told}")
        completion = await model.complete(talk)
        is_an_echo = DID in completion.text or TELL in completion.text
        return talk, replace(completion, text="") if is_an_echo else completion

    def checked(self, reply: str) -> str:
        return faithful(reply, self.results, self.request.text)

    async def _result(self, model: Completer) -> str:
        (action,) = self.actions.values()
        text = self.request.unaddressed
        problem = await self.executor.refusal(action, self.request)
        talk = _form(action, text)
        for _ in range(0 if problem else 2):
            written = "{}"
            if action.tool.schema.get("properties"):
                written = (
                    await model.complete(talk, shape=action.tool.schema, sampling=_EXACT)
                ).text
            try:
                arguments = _grounded(parsed(written), text, action)
                return await self.do(action.name, json.dumps(arguments))
            except BadArguments as error:
                problem = f"That could not be done. {error}"
                talk += ChatMessage("assistant", written), ChatMessage("user", problem)
        self.results.append(
            ActionResult(action=action.name, arguments="{}", result=problem, failed=True)
        )
        return problem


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
    spelt = (str(n) for word, n in NUMBERS.items() if re.search(rf"(?i)\b{word}\b", text))
    said = {*terms(text), *re.findall(r"\d+", text), *spelt}
    required = action.tool.schema.get("required", ())
    return {
        name: value
        for name, value in arguments.items()
        if name in required
        or isinstance(value, bool)
        or (value is not None and not said.isdisjoint([str(value), *terms(str(value))]))
    }


def most_apt(actions: Sequence[Action], text: str, room: int) -> list[Action]:
    """All of them if they fit, so that the prompt's start stays the same. Never none."""
    costs = {action: tool_cost(action.tool) for action in actions}
    if sum(costs.values()) <= room:
        return list(actions)
    said, kept = set(terms(text)), set[Action]()
    reminding = _reminding(actions, text)

    def distance(action: Action) -> int:
        about = f"{action.name.replace('_', ' ')} {action.tool.description}"
        return -room if action is reminding else -len(said.intersection(terms(about)))

    for action in sorted(actions, key=distance):
        if costs[action] <= room or not kept:
            kept.add(action)
            room -= costs[action]
    return [action for action in actions if action in kept]


def faithful(reply: str, results: Sequence[ActionResult], message: str) -> str:
    """A tiny model leaves a result out, or makes one up. So it is shown too, as it came."""
    if not (brief := in_brief(results)):
        return reply
    if any(each.failed for each in results) or _numbers(reply) - _numbers(f"{brief} {message}"):
        return brief
    is_said = _gist(brief) <= _numbers(reply).union(terms(reply))
    return reply if is_said else f"{reply}\n{brief}".strip()


def _gist(text: str) -> set[str]:
    return _numbers(text) or {*terms(text)} or {text}


def _numbers(text: str) -> set[str]:
    return set(re.findall(r"\d+", text))
