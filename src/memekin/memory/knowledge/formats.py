"""From bytes to passages, for each format. Only the reading process imports this."""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from email.message import Message
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias
from xml.sax import SAXException

from langchain_text_splitters import MarkdownHeaderTextSplitter, RecursiveCharacterTextSplitter

from memekin.config.sources import parse_date
from memekin.core.errors import FileFaults
from memekin.core.textfile import BYTE_ORDER_MARK, decode, encoding_of
from memekin.memory.knowledge.documents import (
    HEADING_SIZE,
    KINDS,
    MAX_PASSAGES,
    PASSAGE_SIZE,
    SENTENCE_END,
    Chunk,
    Format,
    Section,
    Unreadable,
    check_room,
    one_line,
    size_of,
)
from memekin.memory.knowledge.office import word_sections, workbook_sections
from memekin.memory.knowledge.tables import csv_rows, sections_of, western_text

if TYPE_CHECKING:
    import bs4

_OVERLAP = 60
_LEVELS = [("#" * level, str(level)) for level in range(1, 7)]
_SPLIT_AT = [r"\n\n", r"\n(?=[-*•] |\d+\. |\|)", SENTENCE_END, r"\n", r"(?<=[，、；])", " ", ""]
_UNDERLINED = re.compile(r"(?:\A|(?<=\n\n))(\w.*)\n(={3,}|-{3,})$", re.MULTILINE)
_UNSEEN = re.compile(r"<!--.*?(?:-->|\Z)|!\[[^\[\]]*\]\([^()]*\)", re.DOTALL)
_NOISE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\xad\u200b]")  # colour codes and hints for wrapping
# The heading splitter drops the joiners that emoji and Persian need, so they pass it in disguise.
_DISGUISE = str.maketrans("\u200c\u200d", "\u241e\u241f")
_UNMASK = {mask: joiner for joiner, mask in _DISGUISE.items()}
MAX_PAGES = 500
MAX_ITEMS = 100
MAX_ITEM_PASSAGES = 8
Contents: TypeAlias = tuple[str, Iterable[Chunk]]
"""The title to cite, if the file's name will not do, and the pieces."""
_TITLE_CHARACTERS = 60
_DAMAGED = "it is damaged or cut short", "If this goes on, tell its publisher"
_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)\s*?\n(\s*[\w-]+\s*[:=].*?)\n\1\s*?(\n|\Z)", re.DOTALL)
_FURNITURE = {"title", "script", "style", "template", "noscript", "svg", "nav", "select"}
_HEADINGS = {f"h{level}": "#" * level for level in range(1, 7)}
_BREAKS = {
    **dict.fromkeys(("p", "div", "section", "article", "main", "header", "footer"), "\n\n"),
    **dict.fromkeys(("blockquote", "pre", "table", "ul", "ol", "dl", "hr", "aside"), "\n\n"),
    **dict.fromkeys(("br", "tr", "li", "dt", "dd", "summary", "details", "figcaption"), "\n"),
    **dict.fromkeys(_HEADINGS, "\n\n"),
}
_MARKS = {"li": "- ", "td": " | ", "th": " | "} | {h: f"{m} " for h, m in _HEADINGS.items()}


def split_text(text: str, heading: str = "") -> Iterator[str]:
    """Passages of one line. Each starts with the heading, so that it makes sense alone."""
    heading = one_line(heading)[:HEADING_SIZE]
    while size_of(heading) > HEADING_SIZE:
        heading = heading[:-1]
    lead = f"{heading}: " if heading else ""
    splitter = RecursiveCharacterTextSplitter(
        _SPLIT_AT,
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


def parse(format: Format, data: bytes, content_type: str = "") -> tuple[str, tuple[Chunk, ...]]:
    """Raises `Unreadable`, or whatever a library raises for damaged input."""
    title, pieces = _feed(data, content_type) if format == "feed" else _FILES[format](data)
    kept = tuple(islice(pieces, MAX_PASSAGES + 1))
    check_room(len(kept))
    return one_line(title)[:_TITLE_CHARACTERS], kept


def _text(data: bytes) -> Contents:
    return "", map(Chunk, split_text(_decoded(data)))


def _markdown(data: bytes) -> Contents:
    text, fields = _decoded(data), {}
    if front := _FRONT_MATTER.match(text):
        text = text[front.end() :]
        pairs = re.findall(r"(?m)^(\w+)\s*[:=](.*)", front[2])
        fields = {key.lower(): value.strip().strip("\"'") for key, value in pairs}
    at = parse_date(fields.get("date", ""))
    return "", (Chunk(part, at) for part in split_markdown(text, fields.get("title", "")))


def _html(data: bytes) -> Contents:
    page = _page(_decoded(data))
    title = page.title.get_text() if page.title else ""
    published = page.select_one('meta[property="article:published_time"], meta[name="date" i]')
    at = parse_date(str(published.get("content"))) if published else None
    return "", (Chunk(part, at) for part in split_markdown(_visible(page), title.strip()))


def _pdf(data: bytes) -> Contents:
    import pypdf

    try:
        pages = pypdf.PdfReader(io.BytesIO(data)).pages
        if len(pages) > MAX_PAGES:
            raise Unreadable(f"it has more than {MAX_PAGES} pages", "Split it into smaller files")
        text = "\n".join(page.extract_text() for page in pages)
    except pypdf.errors.FileNotDecryptedError:
        raise Unreadable("it needs a password", "Save a copy without one") from None
    if not text.strip():
        raise Unreadable("it holds no text, as a scan does not", "Run it through OCR first")
    return "", map(Chunk, split_text(text))


def _csv(data: bytes) -> Contents:
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):  # a workbook that was only renamed
        return _sections(workbook_sections(data))
    try:
        text = decode(data, Path())
    except FileFaults:
        text = western_text(data)
    return _sections(sections_of(csv_rows(text)))


def _sections(sections: Iterable[Section]) -> Contents:
    return "", (Chunk(part) for each in sections for part in split_text(each.text, each.heading))


def _saved_feed(data: bytes) -> Contents:
    return _feed(data, "", f"Give a feed, or a {KINDS}")


def _feed(
    data: bytes, content_type: str, remedy: str = "Give the feed's address, not a web page's"
) -> Contents:
    text = _feed_text(data, content_type)
    if (feed := _json_feed(text) if text.lstrip().startswith("{") else _xml_feed(text)) is None:
        raise Unreadable("it is not RSS, Atom or JSON Feed", remedy)
    title, items = feed
    undated = datetime.min.replace(tzinfo=UTC)
    items.sort(key=lambda item: item.at or undated, reverse=True)
    pieces = (piece for item in items[:MAX_ITEMS] for piece in _passages(item))
    return "" if "://" in title else title, pieces


class _Item(NamedTuple):
    title: Any
    bodies: Sequence[Any]
    """Both are as feedparser gives a text: its `type` and its `value`."""
    at: datetime | None


def _json_feed(text: str) -> tuple[str, list[_Item]] | None:
    def detail(holder: dict[str, Any], key: str) -> dict[str, str] | None:
        return {"type": key, "value": holder[key]} if isinstance(holder.get(key), str) else None

    try:
        feed = json.loads(text, strict=False)
    except ValueError:
        raise Unreadable(*_DAMAGED) from None
    if "jsonfeed.org" not in str(feed.get("version")) or not isinstance(feed.get("items"), list):
        return None
    items = [
        _Item(
            detail(item, "title"),
            [detail(item, key) for key in ("summary", "content_text", "content_html")],
            parse_date(str(item.get("date_published") or item.get("date_modified"))),
        )
        for item in feed["items"]
        if isinstance(item, dict)
    ]
    return _plain(detail(feed, "title")), items


def _xml_feed(text: str) -> tuple[str, list[_Item]] | None:
    import feedparser

    feed = feedparser.parse(
        io.BytesIO(text.encode()),  # bare bytes could name a file
        response_headers={"content-type": "application/xml; charset=utf-8"},
        sanitize_html=False,
        resolve_relative_uris=False,
    )
    if not feed.get("version"):
        return None
    if not feed.entries and isinstance(feed.get("bozo_exception"), SAXException):
        raise Unreadable(*_DAMAGED)
    items = [
        _Item(it.get("title_detail"), (it.get("summary_detail"), *it.get("content", ())), _date(it))
        for it in feed.entries
    ]
    return _plain(feed.feed.get("title_detail")), items


def _passages(item: _Item) -> Iterator[Chunk]:
    title, body = _plain(item.title), max(map(_plain, item.bodies), key=len)
    parts = [*islice(split_text(body[:10_000], title), MAX_ITEM_PASSAGES)] or split_text(title)
    return (Chunk(part, item.at) for part in islice(parts, MAX_ITEM_PASSAGES))


def _date(item: Any) -> datetime | None:
    if parts := item.get("published_parsed") or dict.get(item, "updated_parsed"):
        with suppress(ValueError):
            return datetime(*parts[:6]).replace(tzinfo=UTC)  # noqa: DTZ001
    return None


def _plain(detail: Any) -> str:
    if not detail or "html" not in detail.get("type", ""):
        return str(detail["value"]) if detail else ""
    return re.sub(r"(?m)^#+ ", "", _visible(_page(detail["value"])))


def _page(html: str) -> "bs4.BeautifulSoup":
    import bs4

    return bs4.BeautifulSoup(html, "html.parser")


def _visible(page: "bs4.BeautifulSoup") -> str:
    """The text that a reader sees, with headings and lists marked as in Markdown."""
    from bs4.element import NavigableString, PageElement, Tag

    parts: list[str] = []
    waiting: list[PageElement | str] = [*reversed(page.contents)]
    while waiting:  # not by recursion, since unclosed tags nest without end
        node = waiting.pop()
        if isinstance(node, Tag):
            if node.name not in _FURNITURE and not node.has_attr("hidden"):
                gap = _BREAKS.get(node.name, "")
                parts.append(gap + _MARKS.get(node.name, ""))
                waiting += [gap if gap != "\n" else "", *reversed(node.contents)]
        elif type(node) is NavigableString:
            parts.append(re.sub(r"\s+", " ", node))
        elif type(node) is str:
            parts.append(node)
    return "".join(parts)


def _feed_text(data: bytes, content_type: str) -> str:
    """By XML's own rule: a byte-order mark, the server's charset, the declaration, then UTF-8."""
    from bs4.dammit import EncodingDetector

    headers = Message()
    headers["Content-Type"] = content_type
    encoding = encoding_of(data)
    if not data.startswith(BYTE_ORDER_MARK.encode(encoding)):
        declared = headers.get_content_charset() or EncodingDetector.find_declared_encoding(data)
        encoding = declared or encoding
    try:
        return data.decode(encoding).removeprefix(BYTE_ORDER_MARK)
    except (LookupError, ValueError):
        problem = "it is not text in the encoding that it declares, or in UTF-8 if it declares none"
        raise Unreadable(problem, "Check its address, or tell its publisher") from None


def _decoded(data: bytes) -> str:
    try:
        return decode(data, Path())
    except FileFaults as error:
        [fault] = error.faults
        raise Unreadable(f"on line {fault.line}, {fault.problem}", fault.remedy) from None


_FILES: dict[str, Callable[[bytes], Contents]] = {
    "text": _text,
    "markdown": _markdown,
    "html": _html,
    "pdf": _pdf,
    "word": lambda data: _sections(word_sections(data)),
    "csv": _csv,
    "workbook": lambda data: _sections(workbook_sections(data)),
    "saved feed": _saved_feed,
}
