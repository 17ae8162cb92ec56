"""Actions for a small model, which cannot choose one, but can fill in a form."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from memekin.actions.action import Action, Arguments
from memekin.core.errors import BadArguments
from memekin.core.models import ChatMessage, Completion, Sampling
from memekin.memory.words import terms
from memekin.runtime.acting.deeds import Deed
from memekin.runtime.acting.stint import Stint, parsed
from memekin.runtime.fitting import quoted_within
from memekin.runtime.mind import Mind

MOST_EXAMPLES = 6
MESSAGE_TOKENS, RESULT_TOKENS = 150, 200
FORM = "{description}\nFill in its arguments as JSON, with words from the message only: {fields}"
DID, TELL = "You did that, and the result is", "Tell them the result."

_NUMBERS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    *("nineteen", "twenty"),
)
_EXACT = Sampling(temperature=0, max_tokens=120)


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
        talk = list(messages)
        if result:
            told = f"{DID} {quoted_within(result, RESULT_TOKENS)}. {TELL}"
            talk[-1] = replace(talk[-1], text=f"{talk[-1].text}\n{told}")
        completion = await mind.think(talk)
        is_an_echo = DID in completion.text or TELL in completion.text
        return talk, replace(completion, text="") if is_an_echo else completion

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
    spelt = (str(n) for n, word in enumerate(_NUMBERS) if re.search(rf"(?i)\b{word}\b", text))
    said = {*terms(text), *re.findall(r"\d+", text), *spelt}
    required = action.tool.schema.get("required", ())
    return {
        name: value
        for name, value in arguments.items()
        if name in required
        or isinstance(value, bool)
        or (value is not None and not said.isdisjoint([str(value), *terms(str(value))]))
    }
