"""What a docstring says of a function and of its parameters."""

import re
from textwrap import dedent

_HEADING = re.compile(
    r"^(Args|Arguments|Parameters|Returns?|Raises|Yields|Examples?):[ \t]*$", re.MULTILINE
)
_ENTRY = re.compile(r"^(\w+) *(?:\(.*?\))? *:(.*(?:\n[ \t]+.*)*)", re.MULTILINE)


def read_docstring(text: str) -> tuple[str, dict[str, str]]:
    """The description, and the entries of a Google-style `Args:` section."""
    description, *sections = _HEADING.split(text)
    parameters = {
        name: " ".join(meaning.split())
        for heading, body in zip(sections[::2], sections[1::2], strict=True)
        if heading in ("Args", "Arguments", "Parameters")
        for name, meaning in _ENTRY.findall(dedent(body))
    }
    return " ".join(description.split()), parameters
