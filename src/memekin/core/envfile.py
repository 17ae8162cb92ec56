"""Load `.env` into the environment."""

import io
import os
import re
from pathlib import Path

from memekin.core.errors import Fault, FileFaults
from memekin.core.textfile import read_text

MAX_BYTES = 64 * 1024

_NAME = re.compile(r"[A-Za-z_][\w.-]*")
_BARE_NAME = re.compile(r"[A-Z_][A-Z0-9_]*")
_CURLY_QUOTED = re.compile(r"""(?<==)[^\S\n]*[“„‘]([^"\\\n]*?)[”“’](?=[^\S\n]*(?:#|$))""", re.M)


def load_env(folder: Path) -> dict[str, int]:
    """Set the variables in the folder's `.env`, if it has one, that are not set already.

    Returns the line of each variable whose value is now the file's. Raises `FileFaults`, having
    set nothing.
    """
    path = folder / ".env"
    # A folder of this name is usually a virtual environment.
    if not os.path.lexists(path) or os.path.isdir(path):  # noqa: PTH112 (Path.is_dir can raise)
        return {}
    from dotenv import load_dotenv
    from dotenv.parser import parse_stream

    text = _CURLY_QUOTED.sub(r'"\1"', read_text(path, MAX_BYTES).replace("\u200b", ""))
    faults, written = [], {}
    for binding in parse_stream(io.StringIO(text)):
        source, line = binding.original
        line += source.count("\n", 0, len(source) - len(source.lstrip()))
        name = _BARE_NAME if binding.value is None else _NAME
        if binding.error or (binding.key is not None and not name.fullmatch(binding.key)):
            remedy = "Write it as `NAME=value` with any quote closed, or start it with `#`"
            faults.append(Fault(path, line, "this line does not set a variable", remedy))
        elif binding.key is not None:
            written[binding.key] = (binding.value, line)
    if faults:
        raise FileFaults(faults)
    load_dotenv(stream=io.StringIO(text), override=False)
    return {name: line for name, (value, line) in written.items() if os.environ.get(name) == value}
