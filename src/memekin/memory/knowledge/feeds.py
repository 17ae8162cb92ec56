"""Fetching a feed politely. aiohttp is slow to import, so a thread imports this."""

from dataclasses import dataclass

import aiohttp
from yarl import URL

from memekin.core.errors import NeedsOwner
from memekin.core.proxy import proxy_for
from memekin.core.text import is_loopback
from memekin.memory.knowledge.documents import FeedRefused, KnowledgeDocument, Unreadable

MAX_BYTES = 4 * 2**20
MAX_REDIRECTS = 5

_HEADERS = {
    "User-Agent": "memekin",
    "Accept": (
        "application/atom+xml, application/rss+xml, application/feed+json, "
        "application/xml;q=0.9, application/json;q=0.8, */*;q=0.1"
    ),
}
_CHECK = "Check its address"


@dataclass(frozen=True, slots=True)
class FeedResponse:
    data: bytes
    content_type: str
    etag: str
    last_modified: str


async def download(address: str, known: KnowledgeDocument | None) -> FeedResponse | None:
    """None if the feed is still as `known`. Raises `Unreadable`."""
    conditions = {}
    if known:
        conditions = {"If-None-Match": known.version, "If-Modified-Since": known.last_modified}
    headers = _HEADERS | {name: value for name, value in conditions.items() if value}
    try:
        async with aiohttp.ClientSession(headers=headers) as session:
            return await _follow(session, URL(address), conditional=any(conditions.values()))
    except NeedsOwner:
        problem = "the proxy in the environment is not an HTTP proxy"
        raise Unreadable(problem, "Name one that is, or add the feed's host to NO_PROXY") from None
    except aiohttp.ClientSSLError:
        raise Unreadable("its certificate is not trusted, or TLS failed", _CHECK) from None
    except aiohttp.ClientConnectorError:
        raise Unreadable("it cannot be reached", f"{_CHECK} and the network") from None
    except (aiohttp.ClientError, OSError, ValueError):
        raise Unreadable("its answer broke off or is not HTTP", _CHECK) from None


async def _follow(
    session: aiohttp.ClientSession, url: URL, conditional: bool
) -> FeedResponse | None:
    for _ in range(MAX_REDIRECTS + 1):
        proxy = None if is_loopback(url.host) else proxy_for(url)
        async with session.get(url, allow_redirects=False, proxy=proxy) as answer:
            if answer.status == 304 and conditional:
                return None
            if answer.status == 200:
                names = ("Content-Type", "ETag", "Last-Modified")
                return FeedResponse(await _body(answer), *(_header(answer, name) for name in names))
            if not (300 <= answer.status < 400 and "Location" in answer.headers):
                raise _refusal(answer)
            target = url.join(URL(answer.headers["Location"]))
        if not _same_site(url, target):
            raise Unreadable("it redirects to another site", "Give the address that it leads to")
        url = target
    raise Unreadable("it redirects without end", _CHECK)


async def _body(answer: aiohttp.ClientResponse) -> bytes:
    data = bytearray()
    async for chunk in answer.content.iter_chunked(2**16):
        data += chunk
        if max(len(data), answer.content_length or 0) > MAX_BYTES:
            raise Unreadable(f"it is larger than {MAX_BYTES // 2**20} MB", "Use a shorter feed")
    return bytes(data)


def _refusal(answer: aiohttp.ClientResponse) -> FeedRefused:
    remedy = "It will be asked again" if answer.status == 429 or answer.status >= 500 else _CHECK
    wait = _header(answer, "Retry-After")[:9]
    return FeedRefused(f"it answered {answer.status}", remedy, int(wait) if wait.isdigit() else 0)


def _header(answer: aiohttp.ClientResponse, name: str) -> str:
    value = answer.headers.get(name, "")
    return value if value.isascii() and value.isprintable() else ""


def _same_site(url: URL, target: URL) -> bool:
    """A feed cannot send Memekin to a server that the owner did not name."""
    same_host = (url.host or "").removeprefix("www.") == (target.host or "").removeprefix("www.")
    return same_host and (target.scheme, target.port) in ((url.scheme, url.port), ("https", 443))
