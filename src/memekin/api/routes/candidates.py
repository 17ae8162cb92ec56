"""Making a character and trying it, before it joins the cast."""

import asyncio
import secrets
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import APIRouter, Depends, File, Form, Response, UploadFile
from pydantic import BaseModel, Field

from memekin.api.auth.access import WholeCastAdmin
from memekin.api.dependencies import Accounts, Injected, Page, Paged
from memekin.api.editors.characters import CharacterEditor, plain_errors, taken
from memekin.api.errors import ApiError, StrictBody, bad_request, not_found
from memekin.api.routes.characters import AccountHealth, CharacterSummaries, blurb_of, plain_words
from memekin.api.routes.editing import Words, sample_reply
from memekin.api.routes.uploads import (
    AddedCharacter,
    Awakener,
    UnsavedCharacter,
    add,
    named,
    read_upload,
)
from memekin.api.uploaded import Upload, as_a_form
from memekin.awakening.draft import LONGEST_ABOUT, checked_about
from memekin.characters import Character, writing
from memekin.characters.character import MAX_NAME
from memekin.characters.picture import MEDIA_TYPES, media_type_of
from memekin.core.clock import Clock
from memekin.runtime.previews import Previews, SampleReply

MOST_WAITING, EXAMPLES_SHOWN = 12, 3
router = APIRouter(prefix="/v1/candidates", tags=["characters"])


@dataclass(frozen=True, slots=True)
class Candidate:
    new: UnsavedCharacter
    character: Character
    handle: str = field(default_factory=lambda: secrets.token_hex(8))


@dataclass(frozen=True, slots=True)
class Candidates:
    """They are held in this process alone."""

    waiting: dict[str, Candidate] = field(default_factory=dict)

    def require_room(self) -> None:
        if len(self.waiting) >= MOST_WAITING:
            message = f"{MOST_WAITING} characters wait to join already. Add or discard one first."
            raise ApiError(409, "too_many", message)

    def require(self, handle: str) -> Candidate:
        if handle not in self.waiting:
            raise not_found("candidate", "/v1/candidates")
        return self.waiting[handle]


class Exchange(BaseModel):
    message: str
    reply: str


class CandidateSummary(BaseModel):
    handle: str
    name: str
    bio: str
    picture: str | None = Field(description="The path of its picture on this server.")
    greeting: str
    examples: list[Exchange]
    accounts: list[AccountHealth] = Field(description="Those that it would speak through.")
    clashes: list[str] = Field(description="The names that another character answers to.")
    warnings: list[str] = Field(description="What was dropped or changed, or no model wrote.")


class Question(StrictBody):
    message: Words


async def _in_path(candidates: Injected[Candidates], _: WholeCastAdmin, handle: str) -> Candidate:
    return candidates.require(handle)


InPath = Annotated[Candidate, Depends(_in_path)]


@router.post("", status_code=201, dependencies=[Depends(as_a_form)])
async def create_candidate(
    accounts: Injected[Accounts],
    awakener: Injected[Awakener],
    candidates: Injected[Candidates],
    editor: Injected[CharacterEditor],
    caller: WholeCastAdmin,
    file: Annotated[UploadFile | None, File(description="A meme, or a character's file.")] = None,
    name: Annotated[str, Form(max_length=MAX_NAME, description="A card has its own.")] = "",
    about: Annotated[str, Form(max_length=LONGEST_ABOUT)] = "",
) -> CandidateSummary:
    """Writes or imports a character for you to try first.

    The candidate is held in this process, and is not in the cast until you accept it. Twelve may
    wait. A meme without `name` gets 400 `needs_name`. `clashes` lists the names that another
    character answers to.
    """
    upload, name = await Upload.of(file) if file else None, named(name)
    candidates.require_room()
    if upload and (writing.carries_a_card(upload.data) or not media_type_of(upload.data)):
        await caller.audit("candidate.import")
        new = await read_upload(upload, name)
    elif name:
        await caller.audit("candidate.awaken", writing.id_for(name))
        new = await awakener.awaken(upload, name, checked_about(about))
    elif upload:
        raise ApiError(400, "needs_name", "A meme has no name. Give it a `name`.", param="name")
    else:
        raise bad_request("Give a `name`, or a character's `file`.", "name")
    if not editor.is_free(new.data["name"], new.id):
        raise taken(new.data["name"])
    with plain_errors():
        character = await asyncio.to_thread(writing.loaded, new.id, new.data, new.files)
    candidate = Candidate(new, character)
    candidates.waiting[candidate.handle] = candidate
    return _summary(candidate, editor, accounts)


@router.get("")
async def list_candidates(
    accounts: Injected[Accounts],
    candidates: Injected[Candidates],
    editor: Injected[CharacterEditor],
    _: WholeCastAdmin,
    paging: Paged,
) -> Page[CandidateSummary]:
    """Lists the candidates that are waiting.

    Each has the accounts that it would speak through. A restart discards them.
    """
    found, following = paging.of([*candidates.waiting.values()])
    return Page(data=[_summary(each, editor, accounts) for each in found], next=following)


@router.get(
    "/{handle}/picture",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in MEDIA_TYPES}}},
)
async def get_candidate_picture(candidate: InPath) -> Response:
    """Gives a candidate's picture."""
    if not (data := _picture_of(candidate)):
        raise ApiError(404, "not_found", "It has no picture. Give it one once it has joined.")
    return Response(data, media_type=media_type_of(data))


@router.post("/{handle}/preview")
async def preview_candidate(
    clock: Injected[Clock],
    previews: Injected[Previews],
    caller: WholeCastAdmin,
    candidate: InPath,
    body: Question,
) -> SampleReply:
    """Gives a candidate's reply to a message.

    It answers as in a stranger's DM, and nothing is remembered.
    """
    await caller.audit("candidate.preview", candidate.new.id)
    return await sample_reply(previews, clock, caller, candidate.character, body.message)


@router.post("/{handle}/accept", status_code=201)
async def accept_candidate(
    candidates: Injected[Candidates],
    editor: Injected[CharacterEditor],
    summaries: Injected[CharacterSummaries],
    caller: WholeCastAdmin,
    candidate: InPath,
) -> AddedCharacter:
    """Adds a candidate to the cast.

    It then speaks through every bot that has not been given characters of its own.
    """
    await caller.audit("candidate.accept", candidate.new.id)
    added = await add(editor, summaries, caller, candidate.new)
    candidates.waiting.pop(candidate.handle, None)
    return added


@router.delete("/{handle}", status_code=204)
async def discard_candidate(
    candidates: Injected[Candidates], caller: WholeCastAdmin, candidate: InPath
) -> None:
    """Discards a candidate."""
    await caller.audit("candidate.discard", candidate.new.id)
    candidates.waiting.pop(candidate.handle, None)


def _picture_of(candidate: Candidate) -> bytes | None:
    return candidate.new.files.get(candidate.new.data.get("picture") or "")


def _summary(candidate: Candidate, editor: CharacterEditor, accounts: Accounts) -> CandidateSummary:
    character, handle = candidate.character, candidate.handle
    pairs = (lines[:2] for lines in character.message_examples)
    examples = [
        Exchange(
            message=plain_words(pair[0].text, character), reply=plain_words(pair[1].text, character)
        )
        for pair in pairs
        if [line.by_character for line in pair] == [False, True]
    ]
    open_to_all = {
        id_: account
        for id_, account in accounts.items()
        if account.settings and account.settings.platform != "x"
        if not account.settings.characters or character.id in account.settings.characters
    }
    return CandidateSummary(
        handle=handle,
        name=character.name,
        bio=blurb_of(character),
        picture=f"{router.prefix}/{handle}/picture" if _picture_of(candidate) else None,
        greeting=plain_words("".join(character.greetings[:1]), character),
        examples=examples[:EXAMPLES_SHOWN],
        accounts=AccountHealth.of_all(open_to_all),
        clashes=editor.clashes(character.id, character.name, character.aliases),
        warnings=list(candidate.new.warnings),
    )
