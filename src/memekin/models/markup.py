"""The machinery of chat models that shows in text: template tokens and reasoning tags."""

import re

_TOKEN = (
    r"<[|｜][\w▁]{1,40}[|｜]>|<(?:start|end)_of_turn>|<[be]os>|\[/?INST\]|<</?SYS>>"
    r"|\[/?SYSTEM_PROMPT\]"
)
_ANY_TOKEN = re.compile(rf"{_TOKEN}|</s>")
_CALL_TAG = re.compile(r"(?i)</?(?:tool|function)_(?:calls?|response)>|\[TOOL_\w{1,12}\]")
_ROLE = r"(?:assistant|model|user|system)"
_TURN_MARK = re.compile(
    rf"(?<!`)(?:(?:<\|im_start\|>|<start_of_turn>)(?P<role>{_ROLE})\b"
    rf"|<\|start_header_id\|>(?P<header>{_ROLE})<\|end_header_id\|>"
    rf"|<[|｜](?P<bare>{_ROLE})[|｜]>|(?P<instruction>\[INST\])|{_TOKEN}|^<s>|</s>)",
    re.IGNORECASE,
)
_THOUGHT = r"(?:\w{1,8}:)?(?:think|thinking|thought|thoughts|reasoning)"
_THOUGHT_TAG = re.compile(
    rf"(?<!`)(?P<opening><{_THOUGHT}>|(?-i:\[THINK\])|◁think▷|<\|channel\|>analysis)"
    rf"|`</{_THOUGHT}>`(?P<quoted>)"
    rf"|</{_THOUGHT}>|(?-i:\[/THINK\])|◁/think▷|<\|channel\|>final<\|message\|>",
    re.IGNORECASE,
)


def defuse_template_tokens(text: str) -> str:
    """Break up tokens such as `<|im_start|>`, which a server would read as a new turn."""
    return _ANY_TOKEN.sub(_broken_up, text)


def defuse_call_tags(text: str) -> str:
    """Break up `<tool_call>` and its like, or a model that quotes them would be making a call."""
    return _CALL_TAG.sub(_broken_up, text)


def _broken_up(token: re.Match[str]) -> str:
    return f"{token[0][0]} {token[0][1:]}"


def without_reasoning(text: str) -> tuple[str, bool]:
    """The text outside reasoning tags, and whether its end was removed."""
    kept: list[str] = []
    position, thinking = 0, False
    for tag in _THOUGHT_TAG.finditer(text):
        if tag["quoted"] is not None:
            continue
        if not thinking and tag["opening"]:
            kept.append(text[position : tag.start()])
        elif not thinking:
            kept.clear()  # The template opened the reasoning, so it began with the text.
        position, thinking = tag.end(), bool(tag["opening"])
    if not thinking:
        kept.append(text[position:])
    return "".join(kept), thinking


def own_turn(text: str) -> tuple[str, bool]:
    """The model's first turn without template tokens, and whether that turn was seen to end."""
    position, own = 0, True
    struck_out = text.find("<s>", 1) > 0
    for mark in _TURN_MARK.finditer(text):
        if mark[0] == "</s>" and struck_out:
            continue
        if own and (turn := text[position : mark.start()].strip()):
            return turn, True
        position = mark.end()
        if role := mark["role"] or mark["header"] or mark["bare"] or mark["instruction"]:
            own = role.lower() in ("assistant", "model")
        elif mark[0] == "[/INST]":
            own = True
    return text[position:] if own else "", False
