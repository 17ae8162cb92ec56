"""Tools for a model that has none: described in its prompt, and called in its text."""

import json
import re
from collections.abc import Sequence

from memekin.core.models import ChatMessage, Tool, ToolCall
from memekin.models.calls import json_object
from memekin.models.markup import defuse_call_tags
from memekin.models.request import described

_GUIDE = """You can use these tools:
{tools}
To use one, answer with this alone, and wait for its result:
<tool_call>{{"name": "NAME", "arguments": {{"KEY": "VALUE"}}}}</tool_call>
Never make up a result. When no tool is needed, answer as usual."""


def in_plain_turns(prompt: Sequence[ChatMessage], tools: Sequence[Tool] = ()) -> list[ChatMessage]:
    """The prompt with no calls or results but in its text. Without `tools`, the calls are left
    out, so that the model has none to imitate."""
    turns: list[ChatMessage] = []
    for message in prompt:
        turn = _plain(message, show_calls=bool(tools))
        if message.calls and not turn.text:
            continue
        if turns and turns[-1].role == turn.role:
            last = turns.pop()
            turn = ChatMessage(
                turn.role, f"{last.text}\n{turn.text}", last.pictures + turn.pictures
            )
        turns.append(turn)
    if tools:
        lines = (json.dumps(described(tool), ensure_ascii=False) for tool in tools)
        guide = _GUIDE.format(tools="\n".join(lines))
        if turns and turns[0].role == "system":
            guide = f"{turns.pop(0).text}\n\n{guide}"
        turns.insert(0, ChatMessage("system", guide))
    return turns


def _plain(message: ChatMessage, *, show_calls: bool) -> ChatMessage:
    text = message.text
    if message.role == "tool":
        return ChatMessage("user", f"(result of {_one_word(message.calls[0].name)}): {text}")
    if not (message.calls or message.described):
        return message
    if message.calls and show_calls:
        text = "\n".join(filter(None, [text, *map(_written, message.calls)]))
    return ChatMessage(message.role, text, message.pictures)


def _written(call: ToolCall) -> str:
    fields = {"name": call.name, "arguments": json_object(call.arguments) or {}}
    return f"<tool_call>{defuse_call_tags(json.dumps(fields, ensure_ascii=False))}</tool_call>"


def _one_word(name: str) -> str:
    return re.sub(r"[^\w-]", "_", name[:64])
