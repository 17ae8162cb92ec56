"""Characters from uploads."""

from typing import Annotated

from fastapi import APIRouter, Depends, File, Form, Request, UploadFile
from pydantic import Field

from memekin.api.access import Admin, Live
from memekin.api.caller import Caller
from memekin.api.cast.arrivals import Upload, awaken, read_upload
from memekin.api.cast.cards import Card, cards
from memekin.api.errors import bad_request
from memekin.api.gateway import Gateway
from memekin.api.validation import require_known
from memekin.awakening.seed import LONGEST_ABOUT, checked_about, checked_name
from memekin.characters.file import MAX_NAME
from memekin.characters.writing import carries_a_card

router = APIRouter()

Name = Annotated[str, Form(max_length=MAX_NAME, description="By default, taken from the file.")]


class Arrival(Card):
    format: str | None = Field(description="What the file was read as. Null if it was awakened.")
    warnings: list[str] = Field(description="What was dropped or changed, or no model wrote.")


async def _as_a_form(request: Request, _: Admin) -> None:
    """A picture under another name than `file` would be left out without a word."""
    if not (form := await request.form()):
        raise bad_request("Send a form with `file`, as `curl -F file=@PATH` does.")
    known = [field.alias for field in request.scope["route"].dependant.body_params]
    require_known(form, known, "field")


@router.post("/v1/characters/awaken", status_code=201, dependencies=[Depends(_as_a_form)])
async def awaken_character(
    gateway: Live,
    caller: Admin,
    file: Annotated[UploadFile | None, File(description="PNG, JPEG, GIF or WebP.")] = None,
    name: Name = "",
    about: Annotated[str, Form(max_length=LONGEST_ABOUT)] = "",
) -> Arrival:
    """Write a character from a meme, or from `name` and `about`. A card in a PNG is imported."""
    caller.require_whole_cast()
    upload = Upload(file.filename or "", await file.read()) if file else None
    if upload and carries_a_card(upload.data):
        return await _import(gateway, caller, upload, name)
    if not (upload or name.strip()):
        raise bad_request("Give a picture as `file`, or a `name`.")
    await gateway.audit.note(caller, "character.awaken")
    id, notes = await awaken(gateway, upload, _named(name), checked_about(about))
    return await _arrival(gateway, caller, id, None, list(notes))


@router.post("/v1/characters/import", status_code=201, dependencies=[Depends(_as_a_form)])
async def import_character(
    gateway: Live, caller: Admin, file: UploadFile, name: Name = ""
) -> Arrival:
    """Add a character from any file that `memekin import` reads."""
    caller.require_whole_cast()
    return await _import(gateway, caller, Upload(file.filename or "", await file.read()), name)


@router.post("/v1/characters/{id}/convert")
async def convert_character(gateway: Live, caller: Admin, id: str) -> Arrival:
    """Give a character in another tool's file a YAML file to edit. The original is set aside."""
    id = caller.character(gateway.cast, id).id
    await gateway.audit.note(caller, "character.convert", id)
    draft = await gateway.studio.convert(id)
    return await _arrival(gateway, caller, id, draft.format, draft.report.warnings)


async def _import(gateway: Gateway, caller: Caller, upload: Upload, name: str) -> Arrival:
    draft = await read_upload(upload, _named(name))
    await gateway.audit.note(caller, "character.import", draft.id)
    await gateway.studio.add(draft.id, draft.data, draft.files)
    return await _arrival(gateway, caller, draft.id, draft.format, draft.report.warnings)


async def _arrival(
    gateway: Gateway, caller: Caller, id: str, format: str | None, warnings: list[str]
) -> Arrival:
    [card] = await cards(gateway, caller, [caller.character(gateway.cast, id)])
    return Arrival(**dict(card), format=format, warnings=warnings)


def _named(name: str) -> str:
    return checked_name(name) if name.strip() else ""
