"""Get what a model can write of a character, and fill in the rest."""

import math
import time
from collections.abc import Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from typing import Any

from memekin.awakening.at_once import write_at_once
from memekin.awakening.draft import Draft
from memekin.awakening.piecemeal import QUESTIONS, write_piecemeal
from memekin.awakening.plain import plain_draft
from memekin.awakening.seed import Seed, inert
from memekin.awakening.writer import Writer
from memekin.core.errors import MemekinError, ModelError
from memekin.vision.describing import description_in, description_prompt

SMALL_PROMPT_TOKENS = 1_500
"""A model that is given no more than this is taken to be too small for JSON."""
_LEAST_EXCHANGES = 3


@dataclass(frozen=True, slots=True)
class Written:
    data: dict[str, Any]
    """The keys of a character's file."""
    notes: tuple[str, ...]
    """For the owner: what was not seen, and what no model wrote."""

    def with_portrait(self, id: str, portrait: bytes) -> tuple[dict[str, Any], dict[str, bytes]]:
        """The data and the files to save."""
        file = f"{id}-portrait.jpg"  # not `ID.jpg`, which may well be the owner's original
        return (self.data | {"picture": file}, {file: portrait}) if portrait else (self.data, {})


@dataclass(frozen=True, slots=True)
class Haste:
    """For when somebody is watching."""

    seconds: float = math.inf
    """After which a small model is asked nothing more."""
    progress: Callable[[float | None], None] = lambda done: None
    """Hears how much is done, from 0 to 1, or None if that cannot be known."""


@dataclass(frozen=True, slots=True)
class _Attempt:
    draft: Draft
    seen: str = ""
    failure: MemekinError | None = None
    cut_short: bool = False


async def write_character(model: Writer, seed: Seed, haste: Haste | None = None) -> Written:
    """Always complete, whatever the model does."""
    haste, small = haste or Haste(), model.prompt_tokens <= SMALL_PROMPT_TOKENS
    haste.progress(0 if small else None)
    attempt = await (_piecemeal(model, seed, haste) if small else _at_once(model, seed))
    plain = plain_draft(seed, attempt.draft)
    draft, missing = attempt.draft.filled_from(plain), attempt.draft.missing()
    if lacking := max(0, _LEAST_EXCHANGES - len(draft.dialogue)):
        draft = replace(draft, dialogue=draft.dialogue + plain.dialogue[-lacking:])
        missing.append("some of the dialogue")
    notes = _sight_notes(seed, attempt) + _model_notes(model, attempt, missing)
    return Written(_data(seed, draft, attempt.seen), tuple(notes))


async def _at_once(model: Writer, seed: Seed) -> _Attempt:
    if seed.sight and model.may_see:
        # Servers refuse a picture with any status, so every failure earns a try without it.
        with suppress(ModelError):
            return _Attempt(*await write_at_once(model, seed, (seed.sight.jpeg,)))
    try:
        return _Attempt(*await write_at_once(model, seed, ()))
    except MemekinError as error:
        return _Attempt(Draft(), failure=error)


async def _piecemeal(model: Writer, seed: Seed, haste: Haste) -> _Attempt:
    attempt, began, asked = _Attempt(Draft()), time.monotonic(), 0
    if seed.sight and model.may_see:
        with suppress(ModelError):
            seen = description_in(await model.complete(description_prompt(seed.sight)))
            attempt = replace(attempt, seen=seen)
    try:
        async with aclosing(write_piecemeal(model, seed)) as drafts:
            async for draft in drafts:
                attempt, asked = replace(attempt, draft=draft), asked + 1
                done = max(asked / QUESTIONS, (time.monotonic() - began) / haste.seconds)
                haste.progress(min(done, 1))
                if done >= 1:
                    return replace(attempt, cut_short=asked < QUESTIONS)
    except MemekinError as error:
        return replace(attempt, failure=error)
    return attempt


def _data(seed: Seed, draft: Draft, seen: str) -> dict[str, Any]:
    bio = [seed.about, *draft.bio, seed.caption and f'Known for the caption "{seed.motto}".']
    colours = ", ".join(seed.sight.colours) if seed.sight else ""
    looks = (
        f"Its picture: {inert(seen)}" if seen else colours and f"Its picture is mostly {colours}."
    )
    return {
        "name": seed.name,
        "bio": [line for line in dict.fromkeys(bio) if line],
        **({"lore": [looks]} if looks else {}),
        "style": {"all": list(draft.style)},
        "adjectives": list(draft.adjectives),
        "topics": list(draft.topics),
        "temperament": draft.temperament,
        "greetings": [draft.greeting],
        "messageExamples": [[{"user": said}, {"{{char}}": own}] for said, own in draft.dialogue],
        "postExamples": list(draft.posts),
    }


def _sight_notes(seed: Seed, attempt: _Attempt) -> list[str]:
    if not seed.sight:
        return []
    notes = []
    if seed.sight.unseen:
        notes.append(f"{seed.sight.unseen} Check that no old caption is left on its portrait.")
    elif not seed.caption:
        notes.append("No caption was found in the picture.")
    if not attempt.seen:
        remedy = "Choose" if seed.about else "Say what it is about, or choose"
        notes.append(
            f"The model could not see who or what the picture shows. {remedy} a model that can see."
        )
    return notes


def _model_notes(model: Writer, attempt: _Attempt, missing: list[str]) -> list[str]:
    notes = []
    if attempt.failure:
        notes.append(f"The model failed: {attempt.failure}")
    elif attempt.draft == Draft():
        notes.append(f"The model {model.name} gave no usable answer.")
    if attempt.cut_short:
        notes.append("The model is slow, so it was asked for less than `memekin awaken` asks.")
    if missing:
        notes.append(
            f"Plain stand-in lines, not model-written: {', '.join(missing)}. "
            "Edit them, or try again with a working, capable model."
        )
    return notes
