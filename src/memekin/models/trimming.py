"""A request that was made for one model, cut down for a smaller one."""

import json
from collections.abc import Sequence
from dataclasses import replace

from memekin.core.models import ChatMessage, estimate_tokens
from memekin.models.request import Request

LEAST_TOKENS_FOR_TOOLS = 2000
_TOKENS_PER_MESSAGE = 5
_SHORTEST_CUT = 80


def trimmed(request: Request, budget: int) -> Request:
    """The oldest exchanges go first, then the middle of the longest texts."""
    tools_size = estimate_tokens(json.dumps(request.functions()))
    if budget < LEAST_TOKENS_FOR_TOOLS or 2 * tools_size > budget:
        request = replace(request, tools=())
    else:
        budget -= tools_size
    prompt = list(request.prompt)
    while _size(prompt) > budget:
        asked = [n for n, turn in enumerate(prompt) if turn.role == "user"]
        if len(asked) > 1:
            del prompt[asked[0] : asked[1]]
            continue
        longest = max(prompt, key=lambda turn: len(turn.text))
        if len(longest.text) <= _SHORTEST_CUT:
            break
        prompt[prompt.index(longest)] = replace(longest, text=_without_middle(longest.text))
    return replace(request, prompt=prompt)


def _size(prompt: Sequence[ChatMessage]) -> int:
    return sum(estimate_tokens(turn.text) + _TOKENS_PER_MESSAGE for turn in prompt)


def _without_middle(text: str) -> str:
    """Whole lines where there are enough, so that no quotation loses one of its ends."""
    lines = text.split("\n")
    if len(lines) > 2 and max(map(len, lines)) < len(text) // 2:
        del lines[len(lines) // 2]
        return "\n".join(lines)
    number, line = max(enumerate(lines), key=lambda pair: len(pair[1]))
    keep = len(line) * 2 // 5
    lines[number] = f"{line[:keep]}…{line[len(line) - keep :]}"
    return "\n".join(lines)
