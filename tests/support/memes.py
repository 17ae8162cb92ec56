"""Pictures for the tests of sight and drawing."""

import csv
import io
import os
from pathlib import Path

import pytest
from PIL import Image

from memekin.characters import bundled_folder

DOGE = bundled_folder() / "doge.png"


def saved(picture, format="PNG", **options):
    file = io.BytesIO()
    picture.save(file, format, **options)
    return file.getvalue()


def opened(data):
    return Image.open(io.BytesIO(data))


def real_meme(name):
    """The path of one of the test data's memes, and its caption."""
    if not (data := os.environ.get("MEMEKIN_TEST_DATA")):
        pytest.skip("MEMEKIN_TEST_DATA is not set")
    folder = Path(data, "memes")
    rows = csv.DictReader((folder / "SOURCES.tsv").read_text().splitlines(), delimiter="\t")
    return folder / name, next(row["caption"] for row in rows if row["file"] == name)
