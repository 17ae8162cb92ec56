"""Text to passages, with LangChain's splitters. Only the reading process imports this."""

import re
from collections.abc import Iterator

from langchain_text_splitters import MarkdownHeaderTextSplitter, RecursiveCharacterTextSplitter

from memekin.memory.knowledge.documents import PASSAGE_SIZE, SENTENCE_END, one_line, size_of

_HEADING_SIZE = 120
_OVERLAP = 60
_LEVELS = [("#" * level, str(level)) for level in range(1, 7)]
_BREAKS = [r"\n\n", r"\n(?=[-*•] |\d+\. |\|)", SENTENCE_END, r"\n", r"(?<=[，、；])", " ", ""]
_UNDERLINED = re.compile(r"(?:\A|(?<=\n\n))(\w.*)\n(={3,}|-{3,})$", re.MULTILINE)
_UNSEEN = re.compile(r"<!--.*?(?:-->|\Z)|!\[[^\[\]]*\]\([^()]*\)", re.DOTALL)
_NOISE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\xad\u200b]")  # colour codes and hints for wrapping
# The heading splitter drops the joiners that emoji and Persian need, so they pass it in disguise.
_DISGUISE = str.maketrans("\u200c\u200d", "\u241e\u241f")
_UNMASK = {mask: joiner for joiner, mask in _DISGUISE.items()}


def split_text(text: str, heading: str = "") -> Iterator[str]:
    """Passages of one line. Each starts with the heading, so that it makes sense alone."""
    heading = one_line(heading)[:_HEADING_SIZE]
    while size_of(heading) > _HEADING_SIZE:
        heading = heading[:-1]
    lead = f"{heading}: " if heading else ""
    splitter = RecursiveCharacterTextSplitter(
        _BREAKS,
        is_separator_regex=True,
        chunk_size=PASSAGE_SIZE - size_of(lead),
        chunk_overlap=_OVERLAP,
        length_function=size_of,
    )
    for chunk in splitter.split_text(_tidy(text)):
        if any(map(str.isalnum, chunk)):
            yield lead + one_line(chunk)


def split_markdown(text: str, title: str = "") -> Iterator[str]:
    """No passage runs over a heading, and each names the two nearest above it."""
    text = _tidy(_UNSEEN.sub("", text))
    text = _UNDERLINED.sub(lambda m: f"{'#' if '=' in m[2] else '##'} {m[1]}", text)
    sections = MarkdownHeaderTextSplitter(_LEVELS).split_text(text.translate(_DISGUISE))
    for section in sections:
        headings = [section.metadata[level].strip("# ") for level in sorted(section.metadata)]
        trail = [*dict.fromkeys(filter(None, (title, *headings)))]
        # The splitter has rewritten each break between paragraphs.
        body = section.page_content.replace("  \n", "\n\n")
        yield from split_text(body.translate(_UNMASK), " / ".join(trail[-2:]).translate(_UNMASK))
    if not sections:
        yield from split_text(re.sub(r"(?m)^#+ ", "", text))


def _tidy(text: str) -> str:
    """Plain spaces only: the heading splitter drops the other kinds, and so joins words."""
    text = re.sub(r"[^\S\n]+", " ", _NOISE.sub("", text))
    return re.sub(r"\n{3,}", "\n\n", re.sub(r" ?\n ?", "\n", text)).strip()
