"""Tool calls as models write them: in a server's own field, or in the text."""

import ast
import json
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from memekin.core.models import ChatMessage, ToolCall
from memekin.models.markup import without_reasoning

_MOST_OBJECTS = 200
"""How many brackets of one text are tried as the start of a call."""
_TAGGED = re.compile(
    r"(?:<tool_calls?>|<function_calls?>|\[TOOL_CALLS\]|<\|python_tag\|>|```tool_call\b(?P<fence>))"
    r"(?P<body>.*?)(?:</tool_calls?>|</function_calls?>|(?=<tool_call>)|(?(fence)```|\Z)|\Z)"
    r"|</tool_calls?>",
    re.DOTALL | re.IGNORECASE,
)
_OPENING = re.compile(r"(?P<fence>```(?:json)?\s{0,20})?(?P<json>(?:\[\s{0,20})?\{\s{0,20}\")")
_FENCE_END = re.compile(r"\s*```")
_NAME = re.compile(r"""(?:["']name["']\s*:\s*["']|<function=|\A\s*(?=[\w-]+\s*[({\[]))([\w-]+)""")
_PARAMETER = re.compile(r"<parameter=([\w-]+)>([^<]*)</parameter>")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")


def json_object(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def read_calls(entries: object) -> tuple[ToolCall, ...]:
    """The calls in a list of them, or in one. Their ids may be empty or repeated."""
    found = map(_call, entries if isinstance(entries, list) else [entries])
    return tuple(filter(None, found))


def with_own_ids(calls: Iterable[ToolCall], prompt: Sequence[ChatMessage]) -> tuple[ToolCall, ...]:
    """Each with an id that no other call in the conversation has."""
    taken = {"", *(call.id for turn in prompt for call in turn.calls)}
    spare = (f"call{number:05}" for number in count(1))  # Mistral takes nine letters or digits.
    distinct = []
    for call in calls:
        id = call.id
        while id in taken:
            id = next(spare)
        taken.add(id)
        distinct.append(replace(call, id=id))
    return tuple(distinct)


def calls_in(text: str, names: Collection[str] = ()) -> tuple[str, tuple[ToolCall, ...]]:
    """The text without its calls, and the calls. One that is only thought about is not made.

    JSON without a tag counts if it names one of `names`, or has arguments and is the whole text.
    """
    said = without_reasoning(text)[0]
    tagged = [call for tag in _TAGGED.finditer(said) for call in _in_tag(tag["body"] or "")]
    rest, bare = _untagged(_TAGGED.sub("", said), names)
    return (text, ()) if rest == said else (rest.strip(), (*tagged, *bare))


def _call(entry: object) -> ToolCall | None:
    match entry:
        case {"function": dict(function)}:
            fields = function
        case dict():
            fields = entry
        case _:
            return None
    if not isinstance(name := fields.get("name") or fields.get("tool"), str):
        return None
    given = next((fields[key] for key in _ARGUMENT_KEYS if fields.get(key) is not None), "")
    arguments = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
    assert isinstance(entry, dict)
    return ToolCall(str(entry.get("id") or ""), name, arguments.strip() or "{}")


def _in_tag(body: str) -> tuple[ToolCall, ...]:
    """A call that cannot be read is still a call, so that the model is told to mend it."""
    body = body.strip().removeprefix("```json").strip("`").strip()
    if not body:
        return ()
    if calls := read_calls(_literal(body)) or _untagged(body, ())[1]:
        return calls
    name = found[1] if (found := _NAME.search(body)) else ""
    if body.startswith("<function="):
        given = {key: _literal(value, value.strip()) for key, value in _PARAMETER.findall(body)}
        return read_calls({"name": name, "arguments": given})
    arguments = body.removeprefix(name).removeprefix("[ARGS]").strip("() \n")
    return (ToolCall("", name, arguments or "{}"),)


def _literal(text: str, otherwise: object = None) -> object:
    """JSON, or what Python would print in its place."""
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        pass
    try:
        return json.loads(json.dumps(ast.literal_eval(text.strip())))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return otherwise


def _untagged(text: str, names: Collection[str]) -> tuple[str, tuple[ToolCall, ...]]:
    kept: list[str] = []
    calls: list[ToolCall] = []
    kept_to = position = 0
    for _ in range(_MOST_OBJECTS):
        if not (opening := _OPENING.search(text, position)):
            break
        found, position = _object_at(text, opening.start("json"), names)
        if opening["fence"] and (fence := _FENCE_END.match(text, position)):
            position = fence.end()
        alone = not (text[kept_to : opening.start()].strip() or text[position:].strip())
        has_arguments = any(
            f'"{key}"' in text[opening.start() : position] for key in _ARGUMENT_KEYS
        )
        if found and ((alone and has_arguments) or all(call.name in names for call in found)):
            kept.append(text[kept_to : opening.start()])
            calls += found
            kept_to = position
    return "".join([*kept, text[kept_to:]]), tuple(calls)


def _object_at(text: str, start: int, names: Collection[str]) -> tuple[tuple[ToolCall, ...], int]:
    """The calls in the JSON that begins there, and where it ends. A broken call never ends."""
    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(text, start)
    except (ValueError, RecursionError):
        name = _NAME.search(text, start, start + 120)
        if name and name[1] in names:
            return (ToolCall("", name[1], text[start:]),), len(text)
        return (), start + 1
    if isinstance(value, dict):
        value = value.get("tool_calls") or value.get("tool_call") or value
    return read_calls(value), end
