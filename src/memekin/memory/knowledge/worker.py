"""The process that parses. A hostile file can use up only this one's time and memory."""

import faulthandler
import json
import logging
import os
import sys
import warnings
from contextlib import suppress
from typing import Any

from memekin.memory.knowledge.documents import Unreadable
from memekin.memory.knowledge.formats import parse

MAX_MEMORY_BYTES = 2**30


def main() -> None:
    """Each job is a line of JSON and then the bytes. Each answer is its length and then JSON."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not pass for an answer.
    logging.disable()
    warnings.simplefilter("ignore")
    _limit_memory()
    answers.write(b"ready\n")
    answers.flush()
    while line := sys.stdin.buffer.readline():
        job = json.loads(line)
        # The parent ends a job that takes too long, unless it was killed first.
        faulthandler.dump_traceback_later(job["seconds"] + 5, exit=True)
        answer = json.dumps(_answer(job, sys.stdin.buffer.read(job["size"]))).encode()
        faulthandler.cancel_dump_traceback_later()
        answers.write(b"%d\n%b" % (len(answer), answer))
        answers.flush()


def _answer(job: dict[str, Any], data: bytes) -> dict[str, object]:
    try:
        title, pieces = parse(job["format"], data, job["content_type"])
    except Unreadable as error:
        return {"problem": error.problem, "remedy": error.remedy}
    except MemoryError:
        return {"problem": "reading it takes too much memory", "remedy": "Use a simpler copy"}
    except Exception:  # noqa: BLE001  # Parsers raise errors of every kind for damaged input.
        return {"problem": "it is damaged, or not what its name says", "remedy": "Get a new copy"}
    return {"title": title, "pieces": [(p.text, p.at and p.at.isoformat()) for p in pieces]}


def _limit_memory() -> None:
    if sys.platform != "win32":
        import resource

        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))


if __name__ == "__main__":
    main()
