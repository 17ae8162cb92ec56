"""Making documents for knowledge to read, and waiting for it to read them."""

import asyncio
import io

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def pdf(text, *, times=1, pages=1, password=None):
    """A PDF whose pages share one stream, so that a small file can be a great deal of work."""
    writer = PdfWriter()
    stream = DecodedStreamObject()
    stream.set_data(b"BT /F 12 Tf " + b"1 0 0 1 9 9 Tm " * times + b"(%b) Tj ET" % text.encode())
    contents = writer._add_object(stream.flate_encode())
    font = _named(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
    for _ in range(pages):
        page = writer.add_blank_page(300, 300)
        page.update(_named(Contents=contents, Resources=_named(Font=_named(F=font))))
    if password is not None:
        writer.encrypt(password, "owner")
    file = io.BytesIO()
    writer.write(file)
    return file.getvalue()


def _named(**entries):
    return DictionaryObject(
        {NameObject(f"/{k}"): NameObject(v) if type(v) is str else v for k, v in entries.items()}
    )


async def eventually(condition):
    async with asyncio.timeout(60):
        while not await condition():
            await asyncio.sleep(0.02)
