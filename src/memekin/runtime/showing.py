"""Pictures in replies. A model asks for one with a tag, which needs no tool calling."""

import asyncio
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from memekin.characters import Character
from memekin.core.errors import MemekinError
from memekin.core.temperaments import Emotion
from memekin.core.text import without_quotations
from memekin.memory.words import terms
from memekin.runtime.cue import Cue, Words
from memekin.runtime.persona import ROOMY_TOKENS, draws_memes
from memekin.vision.folder import MemeFolder
from memekin.vision.memes import draw_meme

MOST_OFFERED = 12
LONGEST_CAPTION = 200

_TAG = re.compile(r"(?i)\[\s*(meme|picture)\s*:((?:[^\[\]]|\[[^\[\]]*\])*+)(?:\]|$)")
_ASKED = re.compile(
    r"(?i)\b(?<!don't )(?<!not )(?:make|draw|give|send|post|show|create|do)(?: me| us)? "
    r"(?:an?|another|one)(?: \w+)? meme\b|\bmeme (?:this|that|it|me|please|pls)\b"
)

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Draft:
    """A reply taken apart, before it is screened."""

    text: str
    caption: str = ""
    """For a meme: its top and bottom, parted by `|`."""
    choice: str = ""
    """The name of a picture in the owner's folder."""


def taken_apart(reply: str) -> Draft:
    tags = {kind.lower(): inside.strip() for kind, inside in reversed(_TAG.findall(reply))}
    text = _TAG.sub("", reply).strip() if tags else reply
    return Draft(text, tags.get("meme", ""), tags.get("picture", ""))


class Gallery:
    def __init__(self, folder: MemeFolder) -> None:
        self._folder = folder

    async def offers(self, cue: Cue, budget: int) -> list[str]:
        """Lines of a prompt that say what can be shown."""
        lines = []
        if cue.platform and (emoji := cue.platform.emoji(cue.message.room)):
            names = " ".join(f":{name}:" for name in _most_apt(emoji, cue.text))
            lines.append(f"You may use this server's emoji: {names}")
        if budget < ROOMY_TOKENS:
            asked = draws_memes(cue.character) and _is_asked(cue)
            return [*lines, "Answer with a short, funny caption for a meme."] if asked else lines
        if pictures := await self._folder.names():
            names = ", ".join(_most_apt(pictures, cue.text))
            lines.append(f"Where one fits, write [picture: name] to post it: {names}")
        return lines

    def draft(self, reply: str, cue: Cue) -> Draft:
        """Asked for a meme, a model that writes no tag has its whole reply taken as the caption."""
        draft = taken_apart(reply)
        if (
            draft.text == reply
            and _is_asked(cue)
            and draws_memes(cue.character)
            and len(reply) <= LONGEST_CAPTION
        ):
            return Draft("", caption=reply)
        return replace(draft, caption=draft.caption[:LONGEST_CAPTION])

    async def shown(self, draft: Draft, character: Character, face: Emotion) -> Words:
        """A caption that cannot be drawn is said instead."""
        lines = [line.strip() for line in draft.caption.split("|", 1) if line.strip()]
        picture = character.persona_in(face).picture
        try:
            if lines and picture and draws_memes(character):
                meme = await asyncio.to_thread(draw_meme, picture, lines)
                return Words(draft.text, meme, f"[meme: {' | '.join(lines)}]")
            if draft.choice and (chosen := await self._folder.picture(draft.choice)):
                return Words(draft.text, chosen, f"[picture: {draft.choice}]")
        except MemekinError as error:
            log.warning("%s answers without its picture. %s", character.name, error)
        return Words(draft.text or " ".join(lines))


def _is_asked(cue: Cue) -> bool:
    return bool(_ASKED.search(without_quotations(cue.text)))


def _most_apt(names: Sequence[str], text: str) -> list[str]:
    if len(names) <= MOST_OFFERED:
        return list(names)
    said = set(terms(text))
    return sorted(names, key=lambda name: -len(said.intersection(terms(name.replace("_", " ")))))[
        :MOST_OFFERED
    ]
