"""From what a model wrote to what a room may see."""

import re
from collections.abc import Collection

from memekin.core.models import Completion
from memekin.models.calls import calls_in
from memekin.models.loops import collapse_loops, cut_endless_loop
from memekin.models.markup import own_turn, without_reasoning
from memekin.models.speakers import own_lines
from memekin.models.wrappers import unwrap_json, unwrap_quotes

_MOST_LAYERS = 6
_LINE_BREAK = re.compile("\r\n?|[\x85\u2028\u2029]")
_CONTROL = re.compile(
    r"\x1b\[[0-?]{0,32}[@-~]"  # A terminal's escape sequence goes whole.
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202d\u202e\ud800-\udfff\ufeff\ufffd]"
)
_VISIBLE = re.compile(r"[^\s\u00ad\u200b-\u200f\u202a-\u202c\u2060-\u2069\u2800\u3164\ufe0f]")
_SENTENCE_END = re.compile(
    r"""(?:(?<!\d)(?<!\b[A-Z])(?<!\b[MD]r)(?<!\bMrs)(?<!\.\w)\.|(?<=\d\d\d)\.|[!?…])"""
    r"""["'”’)*_]{0,3}(?=\s|$)|[。！？][」』”]?|(?<=[^\s:])(?=[ ]{0,2}\n)"""
)


def clean_reply(completion: Completion, speaker: str, others: Collection[str]) -> str:
    """The text fit to show as `speaker`'s, or "" if nothing is usable.

    `others` names the other characters and the members present.
    """
    text, truncated = completion.text, completion.truncated
    for _ in range(_MOST_LAYERS):
        wrapped = text
        text, truncated = _peel(text, truncated, speaker, others)
        if text == wrapped:
            break
    if truncated and _VISIBLE.search(text):
        text, looped = cut_endless_loop(text)
        text = _close_code(text) if looped else _finish(text)
    text = collapse_loops(text).strip()
    return text if _VISIBLE.search(text) else ""


def _peel(text: str, truncated: bool, speaker: str, others: Collection[str]) -> tuple[str, bool]:
    """Take off one layer of each kind. A reply that ends before the cut is not truncated."""
    text = _CONTROL.sub("", _LINE_BREAK.sub("\n", text))
    text, ended_in_thought = without_reasoning(text)
    text = calls_in(text)[0]
    text, turn_ended = own_turn(text.strip())
    text, json_ended = unwrap_json(text.strip(), speaker)
    text, interrupted = own_lines(text.strip(), speaker, others)
    truncated = truncated and not (ended_in_thought or turn_ended or json_ended or interrupted)
    return unwrap_quotes(text.strip(), truncated), truncated


def _finish(text: str) -> str:
    """Drop the sentence that the cap broke, or mark the break if that sentence is all there is."""
    if text.count("```") % 2:
        before, _, code = text.rpartition("```")
        whole_lines = code.rpartition("\n")[0]
        return _close_code(f"{before}```{whole_lines}") if "\n" in whole_lines else before
    if text.endswith("```"):
        return text
    if ends := [end.end() for end in _SENTENCE_END.finditer(text)]:
        return text[: ends[-1]]
    whole_words = text.rpartition(" ")[0] or text
    return whole_words.rstrip(" ,;:-") + "…"


def _close_code(text: str) -> str:
    return f"{text.rstrip()}\n```" if text.count("```") % 2 else text
