import io
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.output.plain_text import PlainTextOutput

from memekin.core.messages import Attachment, Button, Part, Person, Persona
from memekin.platforms.terminal import ROOM, TerminalPlatform, saved

DOGE = Persona("doge", "Doge")


@pytest.fixture(autouse=True)
def _own_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


@pytest.fixture
def printed(clock):
    async def printed(part):
        terminal = TerminalPlatform([DOGE], Person("local:ana", "Ana"), clock, lambda: None)
        with create_app_session(output=PlainTextOutput(screen := io.StringIO())):
            await terminal.send(part)
        return screen.getvalue().splitlines()

    return printed


def test_a_saved_picture_is_private_whatever_its_name(tmp_path):
    path = saved(Attachment("../../meme.PNG", b"pixels"))
    assert (path.parent, path.suffix, path.read_bytes()) == (tmp_path, ".png", b"pixels")
    assert path.stat().st_mode & 0o077 == 0


async def test_a_picture_is_printed_as_its_path_in_any_mood(printed):
    angry = replace(DOGE, picture=Path("angry.png"))
    words, path = await printed(Part("n", ROOM, "wow", angry, file=Attachment("a.png", b"\x89PNG")))
    assert (words, Path(path).read_bytes()) == ("Doge: wow", b"\x89PNG")


async def test_a_document_is_printed(printed):
    part = Part("n", ROOM, "Yours:", file=Attachment("memories.json", b"{}"))
    assert await printed(part) == ["Yours:", "{}"]


async def test_a_draft_is_printed_with_its_picture_and_the_commands_to_type(printed):
    buttons = (Button("Approve", "/approve 1f"), Button("Edit", "/edit 1f", "What instead?"))
    part = Part("n", ROOM, "Draft", file=Attachment("a.png", b"\x89PNG"), buttons=buttons)
    _, path, *commands = await printed(part)
    assert Path(path).read_bytes() == b"\x89PNG"
    assert commands == ["  Approve: /approve 1f", "  Edit: /edit 1f <What instead?>"]
