"""Word documents and workbooks. Only the reading process imports this."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from decimal import Decimal
from itertools import product
from typing import TYPE_CHECKING, Any

from memekin.memory.knowledge.cell_formats import Cells, formatted_cells
from memekin.memory.knowledge.documents import HEADING_SIZE, Section, Unreadable, one_line, size_of
from memekin.memory.knowledge.tables import sections_of

if TYPE_CHECKING:
    import bs4
    from python_calamine import CalamineSheet

MAX_UNPACKED = 64 * 2**20
MAX_SPAN = 100
_OLD_CONTAINER = b"\xd0\xcf\x11\xe0"
"""That of Office 97, which later versions use for a file with a password."""
_STYLES = "p[style-name='Title'] => h1:fresh"
_HEADINGS = [f"h{level}" for level in range(1, 7)]
_WEB = ("http://", "https://")


def word_sections(data: bytes) -> Iterator[Section]:
    """Text under its heading and, in a FAQ, under its question. A table gives its rows."""
    heading = lead = ""
    body: list[str] = []
    for block in [*_page(data).find_all(recursive=False), None]:
        text = block.get_text().strip() if block else ""
        is_heading = block is not None and block.name in _HEADINGS
        is_table = block is not None and block.name == "table"
        if block and not (is_heading or is_table or _opens_a_part(block, one_line(text))):
            body += filter(None, [text])
            continue
        is_dropped = block is None or is_heading or (lead and not is_table)
        if body or is_dropped:
            yield _under(heading, lead, "\n\n".join(body))
        if block and is_table:
            yield from _table_sections(block, lead or heading)
        heading, lead = (text, "") if is_heading else (heading, "" if is_table else text)
        body = []


def _page(data: bytes) -> bs4.BeautifulSoup:
    import bs4
    import mammoth

    if data.startswith(_OLD_CONTAINER):
        problem = "it needs a password, or is in the format of Word 97"
        raise Unreadable(problem, "Save a copy as .docx, with no password")
    _check_size(data)
    html = mammoth.convert_to_html(io.BytesIO(data), style_map=_STYLES, convert_image=lambda _: [])
    page = bs4.BeautifulSoup(html.value, "html.parser")
    for link in page.find_all("a", href=True):
        link.string = _linked(link.get_text(), str(link["href"]))
    for tag in page.find_all(["br", "li", "p"]):
        tag.insert(0, "\n- " if tag.name == "li" else "\n")
    return page


def _opens_a_part(block: bs4.Tag, text: str) -> bool:
    """A question, or a line in bold, which many use in place of a heading's style."""
    is_a_line = block.name == "p" or len(block.find_all("li")) == 1
    if not (is_a_line and text) or size_of(text) > HEADING_SIZE:
        return False
    return text[-1] in "?？؟" or (text[-1] not in ":：" and _is_bold(block))


def _is_bold(tag: bs4.Tag) -> bool:
    bold = "".join(each.get_text() for each in tag.find_all("strong"))
    return bool(bold.strip()) and bold.split() == tag.get_text().split()


def _under(heading: str, lead: str, body: str) -> Section:
    if not body:
        return Section(heading, lead) if lead else Section("", heading)
    both = " / ".join(filter(None, (heading, lead)))
    return Section(both if size_of(both) <= HEADING_SIZE else lead or heading, body)


def _table_sections(table: bs4.Tag, title: str) -> Iterator[Section]:
    rows = [row for row in table.find_all("tr") if row.find_parent("table") is table]
    cells = [row.find_all(["td", "th"], recursive=False) for row in rows]
    grid: list[dict[int, str]] = [{} for _ in rows]
    for number, row in enumerate(cells):
        for cell in row:
            left = next(n for n in range(len(grid[number]) + 1) if n not in grid[number])
            down, across = (
                min(int(str(cell.get(n, "1"))), MAX_SPAN) for n in ("rowspan", "colspan")
            )
            for line, column in product(grid[number : number + down], range(across)):
                line[left + column] = "" if column else cell.get_text()
    # With bold in the first column alone, the headings are at the side.
    is_sideways = all(len(row) == 2 and _is_bold(row[0]) and not _is_bold(row[1]) for row in cells)
    texts = ([row.get(n, "") for n in range(max(row, default=0) + 1)] for row in grid)
    return sections_of(texts, title, has_headings=not is_sideways)


def workbook_sections(data: bytes) -> Iterator[Section]:
    """The rows of each sheet that is not hidden, under its name if there are several."""
    import python_calamine as calamine

    _check_size(data)
    try:
        book = calamine.load_workbook(io.BytesIO(data))
    except calamine.CalamineError:
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise Unreadable("it needs a password", "Save a copy without one") from None
        raise
    sheets, formatted = {}, formatted_cells(data)
    for each in book.sheets_metadata:
        if each.visible == calamine.SheetVisibleEnum.Visible:
            try:
                sheet = book.get_sheet_by_name(each.name, load_hyperlinks=True)
                links = {it.range[0]: it.target or "" for it in sheet.hyperlinks}
            except calamine.HyperlinksNotSupported:
                sheet, links = book.get_sheet_by_name(each.name), {}
            if sheet.start:
                sheets[each.name] = _rows_in(sheet, links, formatted.get(each.name, {}))
    for name, rows in sheets.items():
        yield from sections_of(rows, name if len(sheets) > 1 else "")


def _rows_in(sheet: CalamineSheet, links: Cells, formatted: Cells) -> list[list[str]]:
    """A cell that is merged downwards holds for each of its rows."""
    from python_calamine import MergedCellsNotSupported

    rows = [
        [
            _linked(formatted.get((y, x)) or _shown(cell), links.get((y, x), ""))
            for x, cell in enumerate(row)
        ]
        for y, row in enumerate(sheet.to_python(skip_empty_area=False))
    ]
    try:
        merged = sheet.merged_cell_ranges or ()
    except MergedCellsNotSupported:
        merged = ()
    for (top, left), (bottom, right) in merged:
        for row in rows[top + 1 : bottom + 1] if left == right < len(rows[0]) else ():
            row[left] = rows[top][left]
    return rows


def _shown(cell: Any) -> str:
    match cell:
        case bool():
            return "yes" if cell else "no"
        case float():
            return format(Decimal(f"{cell:.15g}"), "f")  # as many digits as a spreadsheet shows
        case datetime():
            return f"{cell.date()} {_shown(cell.time())}".removesuffix(" 00:00")
        case time():
            return cell.isoformat("seconds" if cell.second else "minutes")
        case timedelta():
            minutes, seconds = divmod(round(cell.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(cell)


def _linked(text: str, address: str) -> str:
    """Where a link leads is often the answer."""
    return f"{text} ({address})" if address.startswith(_WEB) and address not in text else text


def _check_size(data: bytes) -> None:
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
                problem = f"it unpacks to more than {MAX_UNPACKED >> 20} MB"
                raise Unreadable(problem, "Split it into smaller files")
