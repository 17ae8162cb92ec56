"""What the owner has told the cast: documents, facts and lorebooks, and whether they were read."""

import asyncio
import os
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, File, Form, Query, UploadFile
from pydantic import BaseModel, Field

from memekin.api.auth.access import Admin
from memekin.api.auth.keys import Caller
from memekin.api.dependencies import Injected, Page, Paged
from memekin.api.editors.knowledge import BOOK_SUFFIX, KnowledgeEditor, id_of_source
from memekin.api.errors import bad_request
from memekin.api.uploaded import Upload, as_a_form
from memekin.characters import Cast
from memekin.config.sources import Source
from memekin.core.errors import FileFaults
from memekin.core.text import LONGEST_MESSAGE, well_formed
from memekin.memory.knowledge.documents import sentence_document
from memekin.memory.knowledge.knowledge import CurrentKnowledge

MOST_PROBLEMS = 10
WHOSE = "A character's id. By default, the whole cast."
router = APIRouter(tags=["knowledge"])
Whose = Annotated[str, Query(max_length=200, description=WHOSE)]


class KnowledgeSource(BaseModel):
    id: str
    kind: Literal["text", "path", "feed", "lorebook"]
    name: str = Field(description="The sentence, the file's name, or the feed's host.")
    state: Literal["read", "reading", "failed"]
    count: int = Field(description="The passages that were read, or a lorebook's entries.")
    problems: list[str] = []


@router.get("/v1/knowledge")
async def list_knowledge(
    cast: Injected[Cast],
    editor: Injected[KnowledgeEditor],
    knowledge: Injected[CurrentKnowledge],
    caller: Admin,
    paging: Paged,
    character: Whose = "",
) -> Page[KnowledgeSource]:
    """Lists a character's or the cast's knowledge.

    Each source and lorebook file has its `state`, its `count` of passages or entries, and its
    `problems`. A feed is named by its host. Without `character`, these routes are about the whole
    cast, and need a key that is tied to none.
    """
    id = _whose(caller, cast, character)
    books = cast[id].lorebook.files if id else ()
    listed: list[Source | Path] = [*editor.sources(id), *dict.fromkeys(books)]
    found, following = paging.of(listed)
    data = [
        _source(knowledge, each, id) if isinstance(each, Source) else await _lorebook(each, id)
        for each in found
    ]
    return Page(data=data, next=following)


@router.post("/v1/knowledge", status_code=201, dependencies=[Depends(as_a_form)])
async def add_knowledge(
    cast: Injected[Cast],
    editor: Injected[KnowledgeEditor],
    caller: Admin,
    file: Annotated[UploadFile | None, File(description="A document, such as a FAQ.")] = None,
    text: Annotated[str, Form(max_length=LONGEST_MESSAGE, description="Or a fact.")] = "",
    character: Annotated[str, Form(max_length=200, description=WHOSE)] = "",
) -> KnowledgeSource:
    """Adds a document or a sentence.

    It is listed in the character's file or in `memekin.yaml`. A document is saved among the
    characters as `ID-NAME`, or in `knowledge/` beside the settings. It replaces an upload of that
    name on the same list, which moves to `.deleted/`.
    """
    id = _whose(caller, cast, character)
    if bool(file) == bool(text):
        raise bad_request("Give either a `file` or a `text`.")
    await caller.audit("knowledge.add", id)
    if file:
        source, passages = await editor.add_document(id, await Upload.of(file))
    else:
        source = await editor.add_fact(id, text)
        passages = len(sentence_document(source.value).pieces)
    return _described(source.kind, source.value, id, "read", passages)


@router.post("/v1/lorebooks", status_code=201, dependencies=[Depends(as_a_form)])
async def add_lorebook(
    cast: Injected[Cast],
    editor: Injected[KnowledgeEditor],
    caller: Admin,
    file: UploadFile,
    character: Annotated[str, Form(max_length=200)],
) -> KnowledgeSource:
    """Adds a lorebook's file to a character.

    The lore that the character has stays.
    """
    id = caller.character(cast, character).id
    await caller.audit("lorebook.add", id)
    return await _lorebook(await editor.add_lorebook(id, await Upload.of(file)), id)


@router.delete("/v1/knowledge/{id}", status_code=204)
async def remove_knowledge(
    cast: Injected[Cast],
    editor: Injected[KnowledgeEditor],
    caller: Admin,
    id: str,
    character: Whose = "",
) -> None:
    """Removes a source or a lorebook.

    An uploaded file moves to `.deleted/` in its folder.
    """
    whose = _whose(caller, cast, character)
    await caller.audit("knowledge.remove", whose)
    await editor.remove(whose, id)


def _whose(caller: Caller, cast: Cast, character: str) -> str | None:
    if character:
        return caller.character(cast, character).id
    caller.require_whole_cast()
    return None


def _described(
    kind: Literal["text", "path", "feed", "lorebook"],
    value: str,
    character: str | None,
    state: Literal["read", "reading", "failed"],
    count: int,
) -> KnowledgeSource:
    """A feed's address may hold a secret, and a path tells of the server."""
    name = urlsplit(value).hostname or "" if kind == "feed" else value
    if kind in ("path", "lorebook"):
        name = Path(value).name.removesuffix(BOOK_SUFFIX).removeprefix(f"{character or ''}-")
    id = id_of_source(kind, value)
    return KnowledgeSource(id=id, kind=kind, name=well_formed(name), state=state, count=count)


def _source(knowledge: CurrentKnowledge, source: Source, character: str | None) -> KnowledgeSource:
    reading = knowledge.reading(source)
    state: Literal["read", "reading", "failed"] = "failed" if reading.problems else "read"
    described = _described(
        source.kind,
        source.value,
        character,
        state if reading.is_done else "reading",
        reading.passages,
    )
    for line in reading.problems[:MOST_PROBLEMS]:
        if source.kind == "path":
            line = line.removeprefix(f"{Path(source.value).parent}{os.sep}")
        else:
            line = line.rpartition(f"{source.written_at}: ")[2]
        described.problems.append(well_formed(line))
    return described


async def _lorebook(path: Path, character: str | None) -> KnowledgeSource:
    from memekin.characters.formats.book_files import read_book

    try:
        entries = (await asyncio.to_thread(read_book, path))["entries"]
    except FileFaults as error:
        problems = [f"{fault.problem}. {fault.remedy}." for fault in error.faults]
        failed = _described("lorebook", str(path), character, "failed", 0)
        return failed.model_copy(update={"problems": problems})
    return _described("lorebook", str(path), character, "read", len(entries))
