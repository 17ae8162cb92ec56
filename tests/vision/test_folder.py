import pytest
from PIL import Image

from memekin.vision.memes import MemeFolder
from tests.support.memes import saved

PNG = saved(Image.effect_noise((40, 40), 50))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "memes").mkdir()
    (tmp_path / "memes" / "This_Is-Fine.PNG").write_bytes(PNG)
    return tmp_path / "memes"


async def test_only_real_pictures_are_named_and_in_plain_words(folder):
    (folder / "[INST] {x}.jpg").write_bytes(PNG)
    (folder / "._fine.png").write_bytes(PNG)
    (folder / "notes.png").write_text("not a picture")
    (folder / "large.png").write_bytes(PNG + bytes(8 << 20))
    (folder.parent / "private.png").write_bytes(PNG)
    (folder / "link.png").symlink_to(folder.parent / "private.png")
    assert await MemeFolder(folder).names() == ("inst x", "this is fine")


@pytest.mark.parametrize("name", ["this is fine", "ThisIsFine", " this_is_fine.png "])
async def test_a_name_is_found_however_it_is_spelt(folder, name):
    picture = await MemeFolder(folder).picture(name)
    assert (picture.name, picture.data) == ("this-is-fine.png", PNG)


async def test_a_name_is_never_a_path_and_a_damaged_file_is_not_sent(folder):
    (folder.parent / "private.png").write_bytes(PNG)
    (folder / "cut.png").write_bytes(PNG[:200])
    for name in ("../private.png", str(folder.parent / "private.png"), "", "cut"):
        assert await MemeFolder(folder).picture(name) is None


async def test_changes_show_within_seconds(folder, clock):
    memes = MemeFolder(folder, clock)
    await memes.names()
    (folder / "This_Is-Fine.PNG").rename(folder / "new.png")
    assert await memes.names() == ("this is fine",)
    assert await memes.picture("this is fine") is None
    clock.advance(seconds=3)
    assert await memes.names() == ("new",)


async def test_no_folder_has_no_memes(tmp_path):
    assert await MemeFolder(tmp_path / "gone").names() == ()
