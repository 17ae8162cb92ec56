import sys

import pytest


@pytest.fixture
def no_ocr(monkeypatch):
    """As without the `vision` extra."""
    monkeypatch.delitem(sys.modules, "memekin.vision.ocr", raising=False)
    monkeypatch.setitem(sys.modules, "cv2", None)
