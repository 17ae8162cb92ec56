"""`/teach`: moderators add, list and remove official facts. Who asks is checked before."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from memekin.core.messages import Button
from memekin.core.text import translatable
from memekin.languages import tr, trn
from memekin.runtime.commands.command import CommandAnswer, CommandRequest, page_buttons
from memekin.runtime.records.official_facts import (
    LONGEST_FACT,
    MOST_FACTS,
    FactTooLong,
    OfficialFact,
    OfficialFacts,
    TooManyFacts,
)

PAGE_FACTS, PAGE_CHARACTERS = 10, 1_500
"""So that a page is one message, with its buttons under it."""
HOW_TO_ADD = translatable("To add one: /teach The meetup is on Fridays at 18:00.")
HOW_TO_REMOVE = translatable("To remove one, press its button or send /teach remove CODE.")
SERVER_IS_FULL = translatable(
    "Nothing was added: this server has {most} official facts, which is the most. "
    "/teach lists them for removal."
)
TAUGHT_IN_A_SERVER = translatable(
    "Taught. The whole community will hear it: every character may repeat it anywhere in "
    "this server, until a moderator removes it."
)
CHAT_IS_FULL = translatable(
    "Nothing was added: this chat has {most} official facts, which is the most. "
    "/teach lists them for removal."
)
TAUGHT_IN_A_CHAT = translatable(
    "Taught. The whole community will hear it: every character may repeat it anywhere in "
    "this chat, until a moderator removes it."
)

_LISTING = re.compile(r"(?:list|page)? ?([0-9]{0,6})", re.IGNORECASE)
_REMOVAL = re.compile(r"(?:remove|delete|forget)(?: (.+))?", re.IGNORECASE)
_CODES = re.compile(r"\S*|[0-9a-f ,]+")


@dataclass(frozen=True, slots=True)
class TeachCommand:
    facts: OfficialFacts

    async def teach(self, request: CommandRequest) -> str | CommandAnswer:
        room, text = request.message.room, " ".join(request.argument.split())
        known = await self.facts.of(room)
        if listing := _LISTING.fullmatch(text):
            return _page(known, int(listing[1] or 1))
        if removal := _REMOVAL.fullmatch(text):
            which = (removal[1] or "").casefold()
            codes = which.replace(",", " ").split() if _CODES.fullmatch(which) else []
            meant = [fact for fact in known if fact.code in codes or fact.text.casefold() == which]
            # Anything else is a fact that happens to begin so: "Remove your shoes at the door."
            if meant or codes or not which:
                return await self._remove(meant)
        return await self._add(request, text)

    async def _add(self, request: CommandRequest, text: str) -> str | CommandAnswer:
        message = request.message
        try:
            fact = await self.facts.teach(message.room, text, request.order, message.at)
        except FactTooLong:
            return tr(
                "Nothing was added: that is too long, at {length} characters. A fact may "
                "have {most}, so teach it in pieces.",
                length=len(text),
                most=LONGEST_FACT,
            )
        except TooManyFacts:
            return tr(SERVER_IS_FULL if message.room.community else CHAT_IS_FULL, most=MOST_FACTS)
        return CommandAnswer(
            tr(TAUGHT_IN_A_SERVER if message.room.community else TAUGHT_IN_A_CHAT)
            + f"\n{_line(fact)}",
            buttons=(Button(tr("Undo"), f"/teach remove {fact.code}"),),
        )

    async def _remove(self, meant: Sequence[OfficialFact]) -> str:
        if not meant:
            return tr("No official fact here has that code. /teach lists them with their codes.")
        await self.facts.remove(meant)
        return trn("Removed {count} official fact.", "Removed {count} official facts.", len(meant))


def _page(facts: Sequence[OfficialFact], number: int) -> str | CommandAnswer:
    if not facts:
        return tr("No official facts have been taught here.") + " " + tr(HOW_TO_ADD)
    pages = _pages(facts)
    number = min(max(number, 1), len(pages))
    shown = pages[number - 1]
    buttons = [
        Button(tr("Remove {which}", which=fact.code), f"/teach remove {fact.code}")
        for fact in shown
    ]
    buttons += page_buttons("teach", number, len(pages))
    more = " " + tr("For more: /teach page {page}", page=number + 1) if number < len(pages) else ""
    heading = trn("{count} official fact:", "{count} official facts:", len(facts))
    if len(pages) > 1:
        heading = trn(
            "{count} official fact, page {page} of {pages}:",
            "{count} official facts, page {page} of {pages}:",
            len(facts),
            page=number,
            pages=len(pages),
        )
    return CommandAnswer(
        "\n".join((heading, *map(_line, shown), tr(HOW_TO_REMOVE) + more)), buttons=tuple(buttons)
    )


def _pages(facts: Sequence[OfficialFact]) -> list[list[OfficialFact]]:
    pages: list[list[OfficialFact]] = [[]]
    for fact in facts:
        size = sum(len(_line(each)) for each in (*pages[-1], fact))
        if pages[-1] and (len(pages[-1]) == PAGE_FACTS or size > PAGE_CHARACTERS):
            pages.append([])
        pages[-1].append(fact)
    return pages


def _line(fact: OfficialFact) -> str:
    return f"{fact.code} · {fact.text}"
