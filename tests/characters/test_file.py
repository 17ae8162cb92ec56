import re
import struct
import zlib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from memekin.characters import Character, ExampleLine, WritingStyle, load_character
from memekin.characters.file import KEYS
from memekin.core.errors import FileFaults
from memekin.core.messages import Persona
from memekin.core.traits import MEMORY_STYLES

DOCS = (Path(__file__).parents[2] / "docs" / "characters.md").read_text(encoding="utf-8")
DOCUMENTED = re.search(r"```yaml\n(.*?)```", DOCS, re.DOTALL)[1]
EXAMPLE = Path(__file__).with_name("every_key.yaml").read_text(encoding="utf-8")
NAMED = "name: Doge\n"


def load(text, name="doge.yaml", encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return load_character(Path(name))


def faults_in(text):
    with pytest.raises(FileFaults) as caught:
        load(text)
    return caught.value.faults


@pytest.fixture
def picture():
    Image.effect_noise((64, 64), 50).save("bread.png")
    return Path("bread.png").resolve()


def test_a_file_with_every_key_loads(picture):
    bread = load(EXAMPLE, "Bread.YML")
    assert bread.persona == Persona("bread", "Captain Bread", picture)
    assert bread.aliases == ("captain", "loaf")
    assert bread.system == "Never admit that you are a loaf."
    assert bread.bio[1] == "Rule one: no butter on deck."
    assert bread.lore == ("Lost his first mate to a duck.",)
    assert (bread.topics[0], bread.adjectives[0]) == ("the sea", "crusty")
    assert "bake sale" in bread.knowledge[0].value
    assert bread.style.post == ("Write like a ship's log.",)
    assert bread.message_examples[1] == (
        ExampleLine("are you bread?", by_character=False),
        ExampleLine("That is mutiny, sailor.", by_character=True),
    )
    assert bread.post_examples == ("Day 4. The crew grows stale.",)
    assert bread.lines.unavailable.startswith("Fog")


@pytest.mark.parametrize(
    ("line", "style"), [("", "community"), ("memory: None", "none"), ("memory: precise", "precise")]
)
def test_a_character_picks_a_memory_style(line, style):
    assert load(NAMED + line).memory is MEMORY_STYLES[style]


def test_the_example_has_every_key():
    assert all(f"\n{key}:" in f"\n{EXAMPLE}" for key in KEYS if key != "extras")


def test_the_docs_show_a_real_fault():
    [fault] = faults_in(DOCUMENTED.replace("aliases", "alaises"))
    assert str(fault).replace("doge", "characters/bread") in DOCS


def test_a_file_from_windows_loads_as_the_clean_one(picture):
    saved = EXAMPLE.replace("messageExamples", "message_examples").replace("name:", "Name:")
    saved = saved.replace("  ", "\t").replace("\n", "\r\n")
    assert load(saved, encoding="utf-16") == load(EXAMPLE)


@pytest.mark.parametrize("nothing", ["", "null", "~", '""'])
def test_only_the_name_is_needed(nothing):
    others = "".join(f"{key}: {nothing}\n" for key in KEYS if key != "name")
    assert load(NAMED + others) == load(NAMED) == Character("doge", "Doge")


@pytest.mark.parametrize(
    "name", ["No", "404", "007", "1.10", "2013-12-06", "null", "Dr: X", "李雷"]
)
def test_a_name_is_what_was_typed(name):
    assert load(f"name: {name}").name == name


def test_a_string_stands_for_a_list():
    doge = load(NAMED + "bio: Wow, a dog.\naliases: shibe, Doggo, doge\nstyle: Be brief.")
    assert doge.bio == ("Wow, a dog.",)
    assert doge.aliases == ("shibe", "Doggo")
    assert doge.style == WritingStyle(all=("Be brief.",))


def test_a_list_line_with_a_colon_is_a_sentence():
    lines = ["rule one: be amazed", "a: b: c", "motto:", 'says: "wow"', "{{user}}: a fren", "null"]
    doge = load(NAMED + "bio:\n" + "".join(f"  - {line}  # note\n  -\n" for line in lines))
    assert doge.bio == tuple(lines)
    assert load(NAMED + "topics: [a: b, c]").topics == ("a: b", "c")


@pytest.mark.parametrize(
    "examples",
    [
        "- - user: hi\n  - Doge: wow",
        "- - {{user}}: hi\n  - {{char}}: wow",
        "- - Ana: hi\n  - SHIBE: wow",
        "- - user: hi\n  - Former Name: wow",
        "- user: hi\n- Doge: wow",
        "- user: hi\n  Doge: wow",
        '- ["user: hi", "Doge: wow"]',
        "- - {user: {{user}}, content: {text: hi}}\n  - {user: Doge, content: {text: wow}}",
        '- - {name: "{{name1}}", content: {text: hi}}\n  - {name: doge, content: wow}',
        "- - user: {{user1}}\n    content:\n      text: hi\n  - user: Doge\n    text: wow",
    ],
)
def test_every_form_of_example_reads_alike(examples):
    doge = load(f"{NAMED}aliases: shibe\nmessageExamples:\n{examples}")
    assert doge.message_examples == ((ExampleLine("hi", False), ExampleLine("wow", True)),)


SAYS = NAMED + "messageExamples:\n"


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("", 1, "has no `name`"),
        ("bio: x\nname:\n", 2, "`name` is empty"),
        ("nmae: Doge", 1, "did you mean `name`?"),
        ("name:Doge", 1, "colon and a space"),
        ("name: [a, b]", 1, "one value"),
        ("name: " + "x" * 81, 1, "80 characters"),
        ("name: \u200b", 1, "can be seen"),
        ("- name: Doge", 1, "group of keys"),
        (NAMED + "postExamples: a\npost_examples: b", 3, "given twice, here and on line 2"),
        (NAMED + "mesageExamples: []", 2, "did you mean `messageExamples`?"),
        (NAMED + "plugins: [dice]", 2, "under `actions`"),
        (NAMED + "schedule: []", 2, "Call it `posts`"),
        (NAMED + "colour: gold", 2, "use one of `name`"),
        (NAMED + "chat: [Be brief.]", 2, "Indent it under `style`"),
        (NAMED + "style:\n  all: x\n  lore: y", 4, "Move it to the top level"),
        (NAMED + "style:\n  - all: x", 3, "without dashes"),
        (NAMED + "bio:\n  age: 7", 3, "should be a list"),
        (NAMED + "bio:\n  -one\n  -two", 3, "after the dash"),
        (NAMED + "bio:\n  - fine\n  - [a, b]", 4, "one value"),
        (NAMED + "memory: compnion", 2, "did you mean `companion`?"),
        (NAMED + "memory: {style: none}", 2, "one value"),
        (NAMED + "knowledge:\n  - A fact.\n  - ../faq.md", 4, "outside this file's folder"),
        (NAMED + "lines: {limitd: x}", 2, "did you mean `limited`?"),
        (NAMED + "lines: {limited: " + "x" * 501 + "}", 2, "500 characters"),
        (SAYS + "- - user: hi", 3, "`Doge` never speaks"),
        (SAYS + "- - Doge: hi\n  - user: yo\n  - Dgoe: wow", 5, "did you mean `Doge`?"),
        (SAYS + "- - user: hi\n  - Doge:", 4, "says nothing"),
        (SAYS + "- - just words", 3, "who speaks"),
        (SAYS + "- - - Doge: wow", 3, "list where a line should be"),
        (SAYS + "- - content: {text: wow}", 3, "one speaker"),
        (SAYS + "- - {user: Doge, content: {txet: wow}}", 3, "did you mean `text`?"),
        (SAYS + "- - {user: Doge, content: {text: hi, fren}}", 3, "a comma ends the text"),
    ],
)
def test_a_fault_names_its_line_and_cause(text, line, words):
    [fault] = faults_in(text)
    assert words in str(fault)
    assert (fault.file.name, fault.line) == ("doge.yaml", line)


def test_all_faults_come_at_once_in_order():
    faults = faults_in("picture: gone.png\nname:\nboi: x\nlore: {a: b}\nlore: c\n")
    assert [fault.line for fault in faults] == [1, 2, 3, 4, 5]


def test_a_flood_of_faults_is_cut_short():
    faults = faults_in(NAMED + "".join(f"key{n}: x\n" for n in range(150)))
    assert len(faults) == 101
    assert "50 more faults" in faults[-1].problem


def test_a_picture_may_be_in_a_subfolder():
    Path("faces").mkdir()
    Image.new("RGB", (8, 8)).save("faces/doge.jpg")
    assert load(NAMED + "picture: faces\\doge.jpg").picture == Path.cwd() / "faces" / "doge.jpg"


def png_of(pixels, checksum_off_by=0):
    """A picture of one grey pixel."""

    def chunk(body, off_by=0):
        return (
            struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body) ^ off_by)
        )

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT" + pixels, checksum_off_by) + chunk(b"IEND")


def test_a_png_of_one_pixel_is_a_picture():
    Path("dot.png").write_bytes(png_of(zlib.compress(b"\0\0")))
    assert load(NAMED + "picture: dot.png").picture.name == "dot.png"


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("bred.png", "did you mean `bread.png`?"),
        ("../elsewhere.png", "outside"),
        ("link.png", "outside"),
        ("https://pictures.test/doge.png", "outside"),
        ("doge.yaml", "not a PNG"),
        ("cut.png", "damaged"),
        ("scrambled.png", "damaged"),
        ("miscounted.png", "damaged"),
        ("wide.png", "4096 pixels"),
        (".", "a folder"),
        ("x" * 300, "cannot be reached"),
    ],
)
def test_a_picture_must_be_a_picture_in_the_folder(picture, tmp_path, written, words):
    (tmp_path / "outside.png").write_bytes(picture.read_bytes())
    Path("link.png").symlink_to(tmp_path / "outside.png")
    Path("cut.png").write_bytes(picture.read_bytes()[:500])
    Path("scrambled.png").write_bytes(png_of(b"no deflate stream"))
    Path("miscounted.png").write_bytes(png_of(zlib.compress(b"\0\0"), checksum_off_by=1))
    Image.new("1", (4097, 1)).save("wide.png")
    [fault] = faults_in(f"{NAMED}picture: {written}")
    assert words in fault.problem
    assert fault.line == 2


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    at=st.integers(0, len(EXAMPLE)),
    cut=st.integers(0, 12),
    slip=st.sampled_from(["", *":\n\t\"'[]{},#*&!|>-?\\ \x85\u2028", ": ", "\n- ", "{{", "<<: "]),
)
def test_any_slip_of_the_hand_loads_or_gives_faults_of_one_line(at, cut, slip):
    text = (EXAMPLE[:at] + slip + EXAMPLE[at + cut :]).replace("picture:", "#")
    try:
        faults = () if load(text).name else None
    except FileFaults as error:
        faults = error.faults
    assert all(str(fault).isprintable() and fault.line for fault in faults)
