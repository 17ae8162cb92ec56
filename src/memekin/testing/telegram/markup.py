"""The three parse modes, as far as it takes to refuse bad markup and to count what is left."""

import html
import re

from memekin.testing.telegram.refusal import Refusal

_HTML_TAGS = re.compile(
    r"a|b|blockquote|code|del|em|i|ins|pre|s|span|strike|strong|tg-(emoji|spoiler|time)|u"
)
_HTML_TOKEN = re.compile(r"<(?P<closing>/?)(?P<tag>[\w-]*)[^<>]*(?P<end>>?)")

_MARKDOWN_TOKEN = re.compile(
    r"\\(?P<escaped>[_*`\[])|```(?P<pre>.*?)```|(?P<mark>[_*`])(?P<inside>.*?)(?P=mark)"
    r"|\[(?P<label>[^]]*)](?:\([^)]*\))?|(?P<stray>[_*`\[])",
    re.DOTALL,
)
_MARKDOWN_V2_TOKEN = re.compile(
    r"\\(?P<escaped>.)|(?P<fence>```|`)(?P<code>(?:\\.|[^`\\])*)(?P=fence)"
    r"|(?P<open>!?\[)|(?P<close>](?:\((?:\\.|[^)\\])*\))?)|^>"
    r"|(?P<style>__|\|\||[_*~])|(?P<reserved>[()`>#+\-=|{}.!])",
    re.DOTALL | re.MULTILINE,
)


def strip_markup(text: str, parse_mode: str) -> str:
    """The text as members would read it."""
    parsers = {"html": _html, "markdown": _markdown, "markdownv2": _markdown_v2}
    if parse_mode.lower() not in parsers:
        raise Refusal(400, "unsupported parse_mode")
    return parsers[parse_mode.lower()](text)


def _bad(detail: str) -> Refusal:
    return Refusal(400, f"can't parse entities: {detail}")


def _html(text: str) -> str:
    opened: list[str] = []
    for token in _HTML_TOKEN.finditer(text):
        tag = token["tag"].lower()
        if not token["end"] or not _HTML_TAGS.fullmatch(tag):
            raise _bad(f'Unsupported start tag "{tag}"')
        if not token["closing"]:
            opened.append(tag)
        elif not opened or opened.pop() != tag:
            raise _bad(f'Unmatched end tag "{tag}"')
    if opened:
        raise _bad(f'Can\'t find end tag corresponding to start tag "{opened[-1]}"')
    return html.unescape(_HTML_TOKEN.sub("", text))


def _markdown(text: str) -> str:
    def shown(token: re.Match[str]) -> str:
        if token["stray"]:
            raise _bad(f"Can't find end of the entity starting at offset {token.start()}")
        return token["escaped"] or token["pre"] or token["inside"] or token["label"] or ""

    return _MARKDOWN_TOKEN.sub(shown, text)


def _markdown_v2(text: str) -> str:
    opened: list[str] = []

    def shown(token: re.Match[str]) -> str:
        if token["reserved"] or (token["close"] and opened[-1:] != ["["]):
            raise _bad(f"Character '{token[0][0]}' is reserved and must be escaped")
        if token["close"] or (token["style"] and opened[-1:] == [token["style"]]):
            opened.pop()
        elif token["open"] or token["style"]:
            opened.append(token["style"] or "[")
        return token["escaped"] or re.sub(r"\\(.)", r"\1", token["code"] or "")

    plain = _MARKDOWN_V2_TOKEN.sub(shown, text)
    if opened:
        raise _bad(f"Can't find end of the entity that starts with '{opened[-1]}'")
    return plain
