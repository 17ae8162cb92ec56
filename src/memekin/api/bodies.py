"""A request's body, read whole before any route sees it."""

import json
from collections.abc import Callable

from pydantic_core import from_json
from starlette.requests import Request
from starlette.types import Message, Receive

from memekin.api.caller import Caller
from memekin.api.errors import Refused
from memekin.api.keys import Scope

KIB, MIB = 2**10, 2**20
MOST_FROM_A_STRANGER = 4 * KIB
MOST_BYTES = MIB
MOST_UPLOADED = 20 * MIB
UPLOADS = ("/v1/characters/awaken", "/v1/characters/import")


async def read_body(
    request: Request, caller: Caller | None, progress: Callable[[int], None]
) -> Receive:
    """What the route receives from. Raises `Refused`, and `ClientDisconnect`."""
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    most = _limit(request.scope["path"], kind, caller)
    if int(request.headers.get("content-length", 0)) > most:
        raise _too_large(most)
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        progress(len(chunk))
        if len(body) > most:
            raise _too_large(most)
    whole = sound_json(bytes(body)) if body and kind.endswith(("/json", "+json")) else bytes(body)
    unread = [{"type": "http.request", "body": whole}]

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    return receive


def sound_json(raw: bytes) -> bytes:
    """As UTF-8, and without what Python's own parser lets through: NaN, half a surrogate pair."""
    try:
        text = raw.decode(json.detect_encoding(raw)).encode()
        from_json(text, allow_inf_nan=False, cache_strings=False)
    except UnicodeError:
        raise Refused(400, "invalid_json", "That is not UTF-8. Send JSON in UTF-8.") from None
    except ValueError as error:
        raise Refused(400, "invalid_json", f"That is not JSON: {error}. Mend it there.") from None
    return text


def _limit(path: str, kind: str, caller: Caller | None) -> int:
    if caller is None:
        return MOST_FROM_A_STRANGER
    is_upload = kind == "multipart/form-data" and path in UPLOADS and caller.may(Scope.ADMIN)
    return MOST_UPLOADED if is_upload else MOST_BYTES


def _too_large(most: int) -> Refused:
    limit = f"{most // MIB} MiB" if most >= MIB else f"{most // KIB} KiB"
    return Refused(413, "too_large", f"The body is larger than {limit}. Send a smaller one.")
