"""Posting once. X takes no key that would make a second try harmless."""

import html
import logging
from datetime import datetime, timedelta

from cachetools import LRUCache

from memekin.config.accounts import AccountSettings
from memekin.core.errors import PlatformError, RetryLater, SendRefused, SendUncertain, TooLong
from memekin.core.messages import Part
from memekin.core.text import without
from memekin.platforms.common import picture_in
from memekin.platforms.x.client import XClient, timestamp
from memekin.platforms.x.content import referenced
from memekin.platforms.x.errors import DuplicatePost
from memekin.platforms.x.text import fit, links_in

log = logging.getLogger(__name__)

TIMELINE = "x"
"""The id of the room in which an account's own posts are made."""
LARGEST_PICTURE_BYTES = 5_000_000
MOST_PAGES_SEARCHED = 4
CLOCKS_MAY_DIFFER_BY = timedelta(minutes=1)
_PARTS_REMEMBERED = 256


class XSender:
    def __init__(self, client: XClient, settings: AccountSettings) -> None:
        self._client = client
        self._settings = settings
        self._unconfirmed: LRUCache[str, datetime] = LRUCache(_PARTS_REMEMBERED)
        self._uploads: LRUCache[str, str] = LRUCache(_PARTS_REMEMBERED)
        self._nonces: LRUCache[str, str] = LRUCache(_PARTS_REMEMBERED)
        """By the ids of the posts that X confirmed."""

    async def send(self, part: Part) -> str:
        text, began = self._text(part), await self._client.now()
        since = self._unconfirmed.get(part.nonce)
        if since and (found := await self.find(part, since)):
            return found
        media = await self._picture(part, is_needed=not text)
        try:
            posted = await self._client.post(text, _answered(part), media)
        except SendUncertain:
            self._unconfirmed.setdefault(part.nonce, began)
            raise
        except DuplicatePost:
            # It may be a duplicate of itself, sent just before a crash.
            since = part.answers.at if part.answers else since
            if since and (found := await self.find(part, since)):
                return found
            raise
        self._nonces[posted] = part.nonce
        return posted

    async def find(self, part: Part, since: datetime) -> str | None:
        query = {"start_time": timestamp(since - CLOCKS_MAY_DIFFER_BY)}
        answered, words = _answered(part), _words(self._text(part))
        for _ in range(MOST_PAGES_SEARCHED):
            page = await self._client.own_posts(query, for_replies=bool(answered))
            for post in page.posts:
                is_alike = answered or _words(html.unescape(post.get("text", ""))) == words
                is_anothers = self._nonces.get(post["id"], part.nonce) != part.nonce
                if is_alike and referenced(post, "replied_to") == answered and not is_anothers:
                    if not (answered or words):
                        raise PlatformError("X shows a post with no words, which may be another.")
                    return str(post["id"])
            if not page.next:
                return None
            query["pagination_token"] = page.next
        raise PlatformError("The account has posted too much since then to look for it on X.")

    def _text(self, part: Part) -> str:
        if part.persona is None or part.reaction:
            raise SendRefused("Only a character's own words are posted on X.")
        if part.room.id != TIMELINE and not (part.answers and self._settings.replies):
            raise SendRefused("On X, a mention gets one reply, and only with `replies: true`.")
        try:
            text = fit(part.text, links=self._settings.links)
        except TooLong as error:
            raise SendRefused(f"It is too long for X. {error}") from None
        if not (text or picture_in(part)):
            raise SendRefused("Nothing is left of it without its links and handles.")
        return text

    async def _picture(self, part: Part, *, is_needed: bool) -> str | None:
        """Words go out without a picture that X will not take."""
        if (picture := picture_in(part)) and part.nonce not in self._uploads:
            try:
                if len(picture.data) > LARGEST_PICTURE_BYTES:
                    raise SendRefused("The picture is over X's limit of 5 MB.")
                media = await self._client.upload(picture, for_replies=bool(_answered(part)))
            except SendUncertain as error:
                raise RetryLater(str(error)) from None  # nothing has been posted yet
            except SendRefused as error:
                if is_needed:
                    raise
                log.warning("A picture was left out on X. %s", error)
            else:
                self._uploads[part.nonce] = media
        return self._uploads.get(part.nonce)


def _answered(part: Part) -> str | None:
    return part.answers.ref if part.answers else None


def _words(text: str) -> str:
    """X rewrites each link, and adds one for a picture."""
    return "".join(without(text, ((link.start, link.end) for link in links_in(text))).split())
