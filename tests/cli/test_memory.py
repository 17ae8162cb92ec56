import json
from pathlib import Path

import pytest

from memekin.core.errors import FileFaults
from memekin.memory.audience import Place
from memekin.memory.imports import Line, person_id, read_lines, stored_turn
from tests.support.stage import memekin, write_settings

TURNS = [
    {"speaker": "Ana", "text": "I live in Porto", "at": "2026-01-01T10:00:00Z"},
    {
        "speaker": "Ben",
        "text": "crème brûlée \x1b[2J tonight",
        "at": "2026-01-01T10:00:00Z",
        "id": 7,
    },
    {"speaker": "Ana", "text": "I moved to Oslo", "at": "2026-03-01T10:00:00+01:00", "likes": 3},
]
LINES = "".join(json.dumps(turn, ensure_ascii=False) + "\n" for turn in TURNS)


async def memory(*arguments):
    code, out, error = await memekin("memory", *arguments)
    assert code == 0, error
    return out


async def test_import_search_show_export_and_forget(model, mongo_url):
    write_settings(model, mongo_url)
    Path("chat.jsonl").write_text(LINES)
    for _ in range(2):
        assert await memory("import", "chat.jsonl", "--room", "club") == "Imported 3 turns.\n"
    assert (await memory("show")).startswith("3 turns, in 1 room, with 2 people.")
    assert "2026-01-01 to 2026-03-01  I live in Porto" in await memory("show", "--person", "Ana")
    found = await memory("search", "where does Ana live?", "--room", "club")
    assert found.splitlines()[0].endswith("Ana: I moved to Oslo")
    assert (await memory("search", "brulee")).endswith("Ben: crème brûlée  [2J tonight\n")

    assert (await memekin("memory", "forget", "--person", "Ana", stdin="n\n"))[0] == 1
    assert (await memory("forget", "--person", "Ana", "--yes")).startswith("Erased 2 turns")
    assert "2 were left out" in await memory("import", "chat.jsonl", "--room", "club")
    assert [json.loads(line)["id"] for line in (await memory("export")).splitlines()] == ["7"]
    assert model.requests == []


async def test_an_export_imports_into_another_home_with_its_audiences(model, tmp_path, monkeypatch):
    write_settings(model)
    await memekin("chat", "wojak", "--user", "ana", stdin="my cat is called Biscuit\n")
    Path("all.jsonl").write_text(exported := await memory("export"))
    monkeypatch.setenv("MEMEKIN_HOME", str(tmp_path))
    await memory("import", "all.jsonl")
    assert await memory("export") == exported


async def test_a_bad_line_is_named_and_nothing_is_stored(model):
    write_settings(model)
    Path("chat.jsonl").write_text(
        LINES + '{"speaker": "Cy", "text": "hi", "at": "2026-01-01 10:00"}'
    )
    code, _, error = await memekin("memory", "import", "chat.jsonl", "--room", "club")
    assert code == 1
    assert "chat.jsonl:4: `at` cannot be used. Give a time with its zone" in error
    assert await memory("export") == ""


@pytest.mark.parametrize(
    "saved",
    [
        LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        LINES.encode("utf-16"),
        LINES.encode("cp1252"),
        json.dumps(TURNS, indent=2).encode(),
    ],
    ids=["bom-crlf", "utf-16", "windows-1252", "array"],
)
def test_files_as_people_save_them_read_the_same(saved):
    Path("saved.jsonl").write_bytes(saved)
    assert [line.text for _, line in read_lines(Path("saved.jsonl"))] == [t["text"] for t in TURNS]


def test_a_line_saved_again_keeps_its_id_and_a_bare_speaker_id_can_be_named():
    def turn(text):
        line = Line(speaker="Cy", speaker_id=1234, text=text, at=1778248560)
        return stored_turn(line.turn(), Place("r", "room:r"), "doge", 0)

    assert turn("caf\xe9 time").id == turn(" cafe\u0301\xa0time ").id
    assert turn("hi").speaker_id == person_id("1234")


@pytest.mark.parametrize(
    ("bad", "problem"),
    [
        ('{"speaker": "Cy", "te', "not a JSON object"),
        ("5", "not a JSON object"),
        ("{}", "is missing"),
        ('{"speaker": "Cy", "text": "hi", "at": "20260508"}', "`at` cannot be used"),
        ('{"speaker": "Cy", "text": "hi", "at": 202605081356}', "`at` cannot be used"),
    ],
)
def test_each_kind_of_bad_line_has_its_number(bad, problem):
    Path("bad.jsonl").write_text(f"{LINES}\n{bad}\n")
    with pytest.raises(FileFaults, match=f"bad.jsonl:5: .*{problem}"):
        read_lines(Path("bad.jsonl"))
