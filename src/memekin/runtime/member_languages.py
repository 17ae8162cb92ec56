"""In which language a member is answered: the line's, else their last, else their platform's."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from memekin.characters import Cast
from memekin.languages import ENGLISH, Catalogues, detect, language_of_locale
from memekin.memory.members import Member, Members
from memekin.runtime.records.events import Event


@dataclass(frozen=True, slots=True)
class MemberLanguages:
    cast: Cast
    catalogues: Catalogues
    members: Members
    owners: Sequence[str]

    async def to_call(self, lines: Sequence[Event]) -> AbstractContextManager[None]:
        """For answering one author's lines, whose language is from now on their last."""
        event, chat = lines[-1], lines[-1].chat
        member, given = await self._author(event), language_of_locale(event.message.locale)
        text = "\n".join(line.message.text for line in lines)
        for note in filter(None, (line.message.recording for line in lines)):
            text = text.replace(note.label, "")  # it is in English, and not the member's
        written = detect(text, last=member.language, names=self._names_in(text))
        if not member.language and written and given not in ("", ENGLISH, written):
            # Some lines are in two languages at once, as Chinese characters are in Japanese.
            as_given = detect(text, last=given, names=self._names_in(text))
            written = given if as_given == given else written
        is_passing = event.message.author.is_bot or (
            chat and (chat.from_a_stranger or chat.off_the_record)
        )
        if written and written != member.language and not is_passing:
            is_expected = not member.language and written == (given or ENGLISH)
            await self.members.note_language(member, written, event.order, can_wait=is_expected)
        language = written or member.language
        if not language and given in ("", ENGLISH) and any(line.in_distress for line in lines):
            language = detect(text, names=self._names_in(text), at_a_guess=True)
        return self.catalogues.speaking(language or given)

    async def to_command(self, event: Event, argument: str = "") -> AbstractContextManager[None]:
        """Commands' own words are English, so English in an argument tells nothing."""
        language = (await self._author(event)).language
        written = "" if language else detect(argument, names=self._names_in(argument))
        language = language or written * (written != ENGLISH)
        return self.catalogues.speaking(language or language_of_locale(event.message.locale))

    async def to_staff(self) -> AbstractContextManager[None]:
        """What the staff room is told unasked is in the owner's language."""
        return self.catalogues.speaking(await self.members.language_of(self.owners))

    async def _author(self, event: Event) -> Member:
        return await self.members.of(event.message.author.id)

    def _names_in(self, text: str) -> list[str]:
        lowered = text.lower()
        return [
            name
            for each in self.cast.values()
            for name in (each.name, each.id, *each.aliases)
            if name.lower() in lowered
        ]
