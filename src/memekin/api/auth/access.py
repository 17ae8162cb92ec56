"""From a request's key or cookie to its caller, and whether they may ask this, this often."""

import math
from dataclasses import dataclass
from typing import Annotated

from cachetools import TTLCache
from fastapi import Depends
from starlette.requests import HTTPConnection

from memekin.api.auth.audit import AdminCaller, AuditLog
from memekin.api.auth.keys import ApiKey, Caller, KeyStore, Scope, hashed
from memekin.api.auth.logins import Logins
from memekin.api.dependencies import Injected, part_of
from memekin.api.errors import ApiError, too_soon
from memekin.characters import Cast, Character
from memekin.core.clock import Clock
from memekin.core.messages import Person

GUESSES_PER_MINUTE = 60
MOST_ADDRESSES = 1024
"""Addresses share this many counters, since one stranger may have billions of them."""
MOST_COUNTERS = 10_000
MINUTE = 60


@dataclass(slots=True)
class _RequestsThisMinute:
    ends: float
    count: int = 0


class RequestLimiter:
    """Both methods raise `ApiError` when the limit is passed."""

    def __init__(self, requests_per_minute: int, clock: Clock) -> None:
        self._requests_per_minute = requests_per_minute
        self._clock = clock
        self._minutes: TTLCache[str, _RequestsThisMinute] = TTLCache(
            MOST_COUNTERS, MINUTE, clock.monotonic
        )

    def count_request(self, caller: Caller) -> None:
        problem = f"`api.requests_per_minute` allows each key {self._requests_per_minute:,}"
        self._count(self._requests_per_minute, f"key {caller.id}", problem)

    def count_guess(self, address: str) -> None:
        """Only wrong secrets come here, so nobody can lock out one that is right."""
        counter = f"address {hash(address) % MOST_ADDRESSES}"
        self._count(GUESSES_PER_MINUTE, counter, "Too many wrong keys came from this address")

    def _count(self, limit: int, counter: str, problem: str) -> None:
        now = self._clock.monotonic()
        minute = self._minutes.setdefault(counter, _RequestsThisMinute(now + MINUTE))
        minute.count += 1
        if minute.count > limit:
            wait = max(1, math.ceil(minute.ends - now))
            raise too_soon(f"{problem}. Try again in {wait} s.", wait)


async def identify(connection: HTTPConnection) -> Caller:
    """Whoever made a request or opened a socket, as of now. Raises `ApiError`."""
    if secret := session_secret(connection):
        if not (session := await part_of(connection, Logins).opened_by(secret)):
            raise wrong_guess(connection, "This login has ended. Log in again.")
        if session.key is None:
            return Caller.at_the_console(part_of(connection, Person))
        return Caller.with_key(await live_key(connection, session.key), session.hash)
    scheme, _, secret = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        remedy = "`memekin keys create NAME --scope chat` makes one"
        raise _unknown(f"Give a key as `Authorization: Bearer KEY`. {remedy}.")
    return Caller.with_key(await live_key(connection, hashed(secret.strip())))


async def live_key(connection: HTTPConnection, hash: str) -> ApiKey:
    if not (key := await part_of(connection, KeyStore).with_hash(hash)):
        message = "That is no key of this cast. Copy it again, or ask the owner for a new one."
        raise wrong_guess(connection, message)
    if key.revoked:
        raise _unknown("This key was revoked. Ask the owner for a new one.")
    return key


def wrong_guess(connection: HTTPConnection, message: str) -> ApiError:
    address = connection.client.host if connection.client else ""
    part_of(connection, RequestLimiter).count_guess(address)
    return _unknown(message)


def cookie_name(connection: HTTPConnection) -> str:
    """Cookies know no ports, and two casts on one machine must not log each other out."""
    return f"memekin_{connection.url.port or ''}".rstrip("_")


def session_secret(connection: HTTPConnection) -> str | None:
    """None beside a key, which comes first. A proxy's own `Basic` login is not ours to judge."""
    if connection.headers.get("authorization", "").lower().startswith("bearer"):
        return None
    return connection.cookies.get(cookie_name(connection)) or None


def csrf_token(connection: HTTPConnection) -> str | None:
    """None for a key, which no browser sends unasked."""
    secret = session_secret(connection)
    return secret and hashed(f"csrf {secret}")


def _unknown(message: str) -> ApiError:
    return ApiError(401, "invalid_api_key", message, headers={"WWW-Authenticate": "Bearer"})


async def admitted(connection: HTTPConnection, *any_of: Scope) -> Caller:
    """Whoever made a request, or holds a socket as of now. Raises `ApiError`."""
    is_socket = connection.scope["type"] == "websocket"
    caller: Caller = await identify(connection) if is_socket else connection.state.caller
    if not caller.may(*any_of):
        raise ApiError(403, "forbidden", f"This needs a key with the scope {' or '.join(any_of)}.")
    return caller


class RequiresScope:
    """A dependency from which the OpenAPI document can read a route's scopes."""

    def __init__(self, *any_of: Scope) -> None:
        self.any_of = any_of

    async def __call__(self, connection: HTTPConnection) -> Caller:
        return await admitted(connection, *self.any_of)


Anybody = Annotated[Caller, Depends(RequiresScope(Scope.CHAT, Scope.READ))]
Talker = Annotated[Caller, Depends(RequiresScope(Scope.CHAT))]
Reader = Annotated[Caller, Depends(RequiresScope(Scope.READ))]


async def _admin(
    caller: Annotated[Caller, Depends(RequiresScope(Scope.ADMIN))], log: Injected[AuditLog]
) -> AdminCaller:
    return AdminCaller.of(caller, log)


Admin = Annotated[AdminCaller, Depends(_admin)]


async def _whole_cast_admin(caller: Admin) -> AdminCaller:
    caller.require_whole_cast()
    return caller


async def _character_in_path(caller: Admin, cast: Injected[Cast], id: str) -> Character:
    return caller.character(cast, id)


WholeCastAdmin = Annotated[AdminCaller, Depends(_whole_cast_admin)]
CharacterInPath = Annotated[Character, Depends(_character_in_path)]
"""For an admin's route with `{id}`."""
