"""The servers that hold Discord's files."""

from collections.abc import Callable

from aiohttp import web

SIGNED_SECONDS = 24 * 60 * 60


class Cdn:
    def __init__(self, origin: Callable[[], str], now: Callable[[], float]) -> None:
        self._origin = origin
        self._now = now
        self.files: dict[str, bytes] = {}
        """By path."""

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/{kind:attachments|emojis|external|stickers}/{rest:.+}", self._serve)]

    def put(self, path: str, data: bytes) -> str:
        """Serve a file, and return its URL."""
        self.files[path] = data
        return self._origin() + path

    def signed(self, url: str) -> str:
        """An attachment's URL, good for a day from now."""
        return f"{url}?ex={int(self._now()) + SIGNED_SECONDS:x}&is=0&hm=0&"

    async def _serve(self, http: web.Request) -> web.Response:
        is_signed = http.match_info["kind"] == "attachments"
        has_expired = is_signed and int(http.query.get("ex", "0"), 16) < self._now()
        if has_expired or http.path not in self.files:
            return web.Response(status=404, text="This content is no longer available.")
        return web.Response(body=self.files[http.path])
