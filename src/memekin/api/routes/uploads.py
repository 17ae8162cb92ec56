"""New characters from a meme, a few words or another tool's file."""

import asyncio
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, File, Form, UploadFile
from pydantic import Field

from memekin.api.auth.access import Admin, CharacterInPath, WholeCastAdmin
from memekin.api.auth.audit import AdminCaller
from memekin.api.auth.keys import Caller
from memekin.api.dependencies import Injected
from memekin.api.editors.characters import CharacterEditor, plain_errors, taken
from memekin.api.errors import ApiError, bad_request, too_soon
from memekin.api.routes.characters import CharacterSummaries, CharacterSummary
from memekin.api.uploaded import Upload, as_a_form
from memekin.app import Project
from memekin.awakening.author import ChargedModel, ProgressOptions, write_character
from memekin.awakening.draft import (
    LONGEST_ABOUT,
    CharacterBrief,
    checked_about,
    checked_name,
    name_from,
)
from memekin.characters import Character, writing
from memekin.characters.character import MAX_NAME
from memekin.characters.formats.importing import convert
from memekin.characters.writing import carries_a_card
from memekin.core.alerts import EventFeed
from memekin.core.clock import Clock
from memekin.spending.caps import CapReached, Charge, Purpose, Refusal
from memekin.spending.meter import SpendingMeter
from memekin.spending.models import MeteredModels
from memekin.vision.summary import look_and_erase

PATIENCE_SECONDS = 8
"""For a small model, which is asked a little at a time. Somebody is waiting to talk."""
router = APIRouter(tags=["characters"])
Name = Annotated[str, Form(max_length=MAX_NAME, description="By default, taken from the file.")]


@dataclass(frozen=True, slots=True)
class UnsavedCharacter:
    id: str
    data: Mapping[str, Any]
    files: Mapping[str, bytes]
    warnings: Sequence[str]
    format: str | None = None
    """What its file was read as. None if it was awakened."""


@dataclass(frozen=True, slots=True)
class Awakener:
    """Has the default model write new characters, one at a time."""

    editor: CharacterEditor
    clock: Clock
    feed: EventFeed
    meter: SpendingMeter
    models: MeteredModels
    project: Project
    _busy: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def awaken(self, upload: Upload | None, name: str, about: str) -> UnsavedCharacter:
        if name and not self.editor.is_free(name):
            raise taken(name)
        if self._busy.locked():
            raise too_soon("Another character is being awakened. Send this one after it.", 5)
        async with self._busy:
            if refusal := await self.meter.refusal(Charge(Purpose.REPLY)):
                raise out_of_budget(self.clock, refusal)
            sight, portrait = None, b""
            if upload:
                sight, portrait = await asyncio.to_thread(look_and_erase, upload.data)
                name = name or self._free(name_from(Path(upload.plain_name).stem, sight))
            id = writing.id_for(name)
            model = self.models.of(Character(id, name))
            writer = ChargedModel(
                self.project.settings.model.name, model, Charge(Purpose.REPLY, id)
            )
            haste = ProgressOptions(PATIENCE_SECONDS, partial(self._tell, id))
            try:
                written = await write_character(writer, CharacterBrief(name, about, sight), haste)
            except CapReached as cap:
                raise out_of_budget(self.clock, cap.refusal) from None
        return UnsavedCharacter(id, *written.with_portrait(id, portrait), written.notes)

    def _free(self, name: str) -> str:
        numbered = (f"{name} {number}" if number > 1 else name for number in count(1))
        free = filter(self.editor.is_free, numbered)
        return next(it for it in free if not self.editor.clashes(writing.id_for(it), it, ()))

    def _tell(self, id: str, progress: float | None) -> None:
        self.feed.publish("awakening", character=id, progress=progress)


async def read_upload(upload: Upload, name: str) -> UnsavedCharacter:
    def read() -> UnsavedCharacter:
        with upload.alone() as path:
            found = convert(path, name)
        return UnsavedCharacter(
            found.id, found.data, found.files, found.report.warnings, found.format
        )

    with plain_errors():
        return await asyncio.to_thread(read)


def out_of_budget(clock: Clock, refusal: Refusal) -> ApiError:
    now = clock.now()
    wait = max(math.ceil((refusal.until - now).total_seconds()), 1)
    return too_soon(f"{CapReached(refusal)} Try again in {refusal.when(now)}.", wait)


class AddedCharacter(CharacterSummary):
    format: str | None = Field(description="What the file was read as. Null if it was awakened.")
    warnings: list[str] = Field(description="What was dropped or changed, or no model wrote.")


@router.post("/v1/characters/awaken", status_code=201, dependencies=[Depends(as_a_form)])
async def awaken_character(
    awakener: Injected[Awakener],
    editor: Injected[CharacterEditor],
    summaries: Injected[CharacterSummaries],
    caller: WholeCastAdmin,
    file: Annotated[UploadFile | None, File(description="PNG, JPEG, GIF or WebP.")] = None,
    name: Name = "",
    about: Annotated[str, Form(max_length=LONGEST_ABOUT)] = "",
) -> AddedCharacter:
    """Writes a character from a meme or a few words.

    Send `file`, or `name` and `about`. A card in a PNG is imported. One is written at a time,
    within the caps, and `warnings` names the parts that got plain lines.
    """
    upload = await Upload.of(file) if file else None
    if upload and carries_a_card(upload.data):
        return await _import(editor, summaries, caller, upload, name)
    if not (upload or name.strip()):
        raise bad_request("Give a picture as `file`, or a `name`.")
    await caller.audit("character.awaken")
    new = await awakener.awaken(upload, named(name), checked_about(about))
    return await add(editor, summaries, caller, new)


@router.post("/v1/characters/import", status_code=201, dependencies=[Depends(as_a_form)])
async def import_character(
    editor: Injected[CharacterEditor],
    summaries: Injected[CharacterSummaries],
    caller: WholeCastAdmin,
    file: UploadFile,
    name: Name = "",
) -> AddedCharacter:
    """Adds a character from another tool's file.

    It takes any file that `memekin import` reads. `name` renames the character.
    """
    return await _import(editor, summaries, caller, await Upload.of(file), name)


@router.post("/v1/characters/{id}/convert")
async def convert_character(
    editor: Injected[CharacterEditor],
    summaries: Injected[CharacterSummaries],
    caller: Admin,
    character: CharacterInPath,
) -> AddedCharacter:
    """Converts a card or JSON character to YAML.

    Only then can it be edited here. The original moves to `.deleted/`.
    """
    await caller.audit("character.convert", character.id)
    draft = await editor.convert(character.id)
    return await _added(summaries, caller, character.id, draft.format, draft.report.warnings)


async def _import(
    editor: CharacterEditor,
    summaries: CharacterSummaries,
    caller: AdminCaller,
    upload: Upload,
    name: str,
) -> AddedCharacter:
    new = await read_upload(upload, named(name))
    await caller.audit("character.import", new.id)
    return await add(editor, summaries, caller, new)


async def add(
    editor: CharacterEditor, summaries: CharacterSummaries, caller: Caller, new: UnsavedCharacter
) -> AddedCharacter:
    clashes = editor.clashes(new.id, new.data["name"], new.data.get("aliases") or ())
    await editor.add(new.id, new.data, new.files)
    return await _added(summaries, caller, new.id, new.format, [*clashes, *new.warnings])


async def _added(
    summaries: CharacterSummaries, caller: Caller, id: str, format: str | None, warnings: list[str]
) -> AddedCharacter:
    summary = await summaries.one(caller, id)
    return AddedCharacter(**dict(summary), format=format, warnings=warnings)


def named(name: str) -> str:
    return checked_name(name) if name.strip() else ""
