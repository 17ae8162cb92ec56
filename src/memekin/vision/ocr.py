"""Find and read the lines of text in a frame, with the models that come in RapidOCR's wheel."""

import math
import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from memekin.vision.captions import Line
from memekin.vision.errors import CannotRead
from memekin.vision.lettering import Pixels, reprinted, respaced, white_letters

CPU_SECONDS = 10
"""For one picture, all its frames together."""
MAX_LINES = 40
_WAIT_SECONDS = 60
_SEARCH_PIXELS = 280_000
_SEARCH_SIDE = 1280
_LEAST_SCORE = 0.75
_LONGEST_STRIP = 60
"""In heights. The cost of reading a line grows with its length."""

_turn = threading.Lock()


def read_frames(frames: Sequence[Image.Image]) -> tuple[list[list[Line]], bool]:
    """Each frame's lines, as far as time allows, and whether that was all. Raises `CannotRead`."""
    with _engine_alone() as engine:
        deadline = time.thread_time() + CPU_SECONDS
        pages: list[list[Line]] = []
        whole = True
        for frame in frames:
            pixels = np.ascontiguousarray(np.asarray(frame)[:, :, ::-1])
            boxes = _find(engine, frame)
            whole &= len(boxes) <= MAX_LINES
            pages.append([])
            for box in boxes[:MAX_LINES]:
                if time.thread_time() > deadline:
                    return pages, False
                if line := _read(engine, pixels, box):
                    pages[-1].append(line)
        return pages, whole


@contextmanager
def _engine_alone() -> Iterator[Any]:
    """One picture at a time, on the caller's thread, so that a flood of them takes one core."""
    if not _turn.acquire(timeout=_WAIT_SECONDS):
        raise CannotRead("too many pictures are waiting. Try again in a minute")
    try:
        yield _engine()
    except (CannotRead, ImportError):
        raise
    except Exception as error:  # RapidOCR's and ONNX Runtime's errors share no other base.
        reason = f"OCR failed with {type(error).__name__}. If that goes on, reinstall `rapidocr`"
        raise CannotRead(reason) from error
    finally:
        _turn.release()


@cache
def _engine() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read once, as the library loads.
    import onnxruntime
    import rapidocr

    onnxruntime.disable_telemetry_events()
    cv2.setNumThreads(1)
    settings = {
        "Global.log_level": "critical",
        "Global.use_cls": False,
        "Det.limit_type": "max",
        "Det.limit_side_len": _SEARCH_SIDE,
        "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        "EngineConfig.onnxruntime.inter_op_num_threads": 1,
    }
    # Given no path, RapidOCR downloads a model that it finds missing or changed.
    folder = Path(rapidocr.__file__).parent / "models"
    for task in ("Det", "Cls", "Rec"):
        if not (found := sorted(folder.glob(f"*_{task.lower()}_*.onnx"))):
            raise CannotRead("the OCR models are missing. Reinstall `rapidocr`")
        settings[f"{task}.model_path"] = str(found[-1])
    return rapidocr.RapidOCR(params=settings)


def _find(engine: Any, frame: Image.Image) -> list[NDArray[np.float32]]:
    """Four corners for each line, the largest letters first."""
    # Copies of any size are searched at one size, so that they read alike.
    area = frame.width * frame.height
    scale = min(math.sqrt(_SEARCH_PIXELS / area), _SEARCH_SIDE / max(frame.size), 3)
    size = [max(32, round(side * scale / 32) * 32) for side in frame.size]
    small = frame.resize((size[0], size[1]), Image.Resampling.BICUBIC)
    boxes = getattr(engine(small, use_det=True, use_rec=False), "boxes", None)
    if boxes is None:
        return []
    found = (np.asarray(boxes).reshape(-1, 4, 2) * frame.size / size).astype(np.float32)
    return sorted(found, key=lambda box: -math.dist(box[0], box[3]))


def _read(engine: Any, pixels: Pixels, box: NDArray[np.float32]) -> Line | None:
    width, height = round(math.dist(box[0], box[1])), round(math.dist(box[0], box[3]))
    if min(width, height) < 6 or width > _LONGEST_STRIP * height:
        return None
    strip = _straightened(pixels, box, round(width * 64 / height), 64)
    text, score = _recognise(engine, strip)
    letters = white_letters(strip)
    corners = tuple((float(x), float(y)) for x, y in box)
    if score < _LEAST_SCORE or not any(map(str.isalnum, text)):
        plainly_text = letters is not None and width > 3 * height
        return Line("", corners, white=True) if plainly_text else None
    if letters is not None:
        text = respaced(text, _recognise(engine, reprinted(letters))[0])
    vivid = np.ptp(strip, axis=2) > 80
    return Line(" ".join(text.split()), corners, letters is not None, bool(vivid.mean() > 0.7))


def _straightened(pixels: Pixels, box: NDArray[np.float32], width: int, height: int) -> Pixels:
    upright = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    move = cv2.getPerspectiveTransform(box, upright)
    strip = cv2.warpPerspective(
        pixels, move, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    return np.asarray(strip, np.uint8)


def _recognise(engine: Any, strip: Pixels) -> tuple[str, float]:
    result = engine(strip, use_det=False, use_rec=True)
    return (result.txts[0], float(result.scores[0])) if result.txts else ("", 0.0)
