"""The last look at whatever a character is about to show."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from memekin.core.clock import Clock
from memekin.core.settings import SafetySettings
from memekin.safety.links import links_in
from memekin.safety.permits import Permits, Target
from memekin.safety.phrases import sentences_with
from memekin.safety.plain import Plain, Span, without
from memekin.safety.wallets import addresses_in
from memekin.safety.words import WordList, readings, slurs

UNCHECKED = "text that moderation could not check"

_LABEL = re.compile(r"!?\[([^\[\]\n]*)\]\(<?\Z")
_AFTER_TARGET = re.compile(r'>?(?: "[^"\n]{0,200}")?\)')
_WRAPPERS = ("<>", "()", "[]", '""', "``", "**", "__", "||", "~~")
_ONLY_PUNCTUATION = re.compile(r"[\s!-/:-@\[-`{-~…–—]*")
_LONGEST_LABEL = 200


@dataclass(frozen=True, slots=True)
class Screened:
    text: str
    """What may be shown. Empty if nothing is left."""
    withheld: tuple[str, ...] = ()
    """The kinds of thing that were kept out, such as "a link". Never the words."""


class Screen:
    def __init__(self, settings: SafetySettings, clock: Clock | None = None) -> None:
        """Raises `MemekinError` if moderation by OpenAI is asked for and has no key."""
        self._blocked = WordList(settings.blocked_words) if settings.blocked_words else None
        self._allowed = [Target.of(link) for link in settings.allowed_links]
        self._moderator = None
        if settings.moderation:
            from memekin.safety.moderation import Moderator

            self._moderator = Moderator(settings.moderation, clock or Clock())

    async def passed(
        self, text: str, *, supplied: Iterable[str], banned: Sequence[str]
    ) -> Screened:
        """`supplied` is what the owner wrote, whose links and addresses may be repeated."""
        if not text:
            return Screened(text)
        screened = self._by_rules(text, Permits(self._allowed, supplied), banned)
        if not (self._moderator and screened.text.strip()):
            return screened
        flagged = await self._moderator.flags(screened.text)
        if flagged is False:
            return screened
        kind = "text that moderation flagged" if flagged else UNCHECKED
        return Screened("", (*screened.withheld, kind))

    async def close(self) -> None:
        if self._moderator:
            await self._moderator.close()

    def _by_rules(self, text: str, permits: Permits, banned: Sequence[str]) -> Screened:
        if words := self._words_in(text):
            return Screened("", words)
        if not (cuts := _cuts(text, permits, banned)):
            return Screened(text)
        left = without(text, (span for spans in cuts.values() for span in spans))
        # What stood on both sides of a cut may now read as one thing.
        formed = (*self._words_in(left), *_cuts(left, permits, banned))
        if formed or _ONLY_PUNCTUATION.fullmatch(left):
            left = ""
        return Screened(left, tuple(dict.fromkeys([*cuts, *formed])))

    def _words_in(self, text: str) -> tuple[str, ...]:
        forms = readings(text)
        lists = {"a slur": slurs(), "a blocked word": self._blocked}
        return tuple(kind for kind, words in lists.items() if words and words.found_in(forms))


def _cuts(text: str, permits: Permits, banned: Sequence[str]) -> dict[str, list[Span]]:
    seen = Plain(text)
    links = (link.span for link in links_in(seen) if not permits.has_link(link))
    addresses = (found.span for found in addresses_in(seen) if not permits.has_address(found))
    cuts = {
        "a link": [cut for span in links for cut in _with_markup(text, *span)],
        "a wallet address": [cut for span in addresses for cut in _with_markup(text, *span)],
        "a banned phrase": sentences_with(banned, seen),
    }
    return {kind: spans for kind, spans in cuts.items() if spans}


def _with_markup(text: str, start: int, end: int) -> list[Span]:
    """With the brackets and the like that would be left empty. A Markdown link keeps its label."""
    closing = _AFTER_TARGET.match(text, end)
    if closing and (label := _LABEL.search(text, max(0, start - _LONGEST_LABEL), start)):
        return [(label.start(), label.start(1)), (label.end(1), closing.end())]
    while start and text[start - 1] + text[end : end + 1] in _WRAPPERS:
        start, end = start - 1, end + 1
    return [(start, end)]
