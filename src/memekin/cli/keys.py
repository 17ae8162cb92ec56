"""What `memekin keys` and `memekin login` do. A secret goes to stdout, alone."""

import sys
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path

from memekin.api.auth.audit import ActOutcome, AuditLog, one_request
from memekin.api.auth.key_manager import KeyManager
from memekin.api.auth.keys import ApiKey, Caller, KeyStore, Scope
from memekin.api.auth.logins import Logins
from memekin.api.serving.server import running_address
from memekin.characters import Cast
from memekin.cli.terminal import with_store
from memekin.config.loading import load_settings
from memekin.core.clock import Clock
from memekin.core.errors import MemekinError
from memekin.store import Store

TERMINAL = Caller(id="terminal", name="terminal", scopes=frozenset({Scope.ADMIN}))


def run(path: Path | None, work: Callable[[KeyManager], Awaitable[None]]) -> None:
    from memekin.app import Project

    project = Project.load(path)
    with_store(project.settings, partial(_audited, work, project.cast))


async def _audited(
    work: Callable[[KeyManager], Awaitable[None]], cast: Cast, store: Store, clock: Clock
) -> None:
    manager = KeyManager(KeyStore(store, clock), AuditLog(store, clock), cast, TERMINAL)
    outcome = ActOutcome.FAILED
    with one_request():
        try:
            await work(manager)
            outcome = ActOutcome.DONE
        finally:
            await manager.audit.settle(outcome)


async def create(
    manager: KeyManager, name: str, scopes: Sequence[str], characters: list[str], personal: bool
) -> None:
    _, secret = await manager.create(name, [*map(Scope, scopes)], characters, personal=personal)
    print(secret)


async def list_(manager: KeyManager) -> None:
    keys = await manager.all()
    if not keys:
        _say("There are no keys. `memekin keys create NAME --scope chat` makes one.")
    for key in keys:
        whom = ", ".join(key.characters) or "the whole cast"
        ended = f", revoked {key.revoked:%Y-%m-%d}" if key.revoked else ""
        rights = f"{', '.join(sorted(key.scopes))} for {whom}" + ", personal" * key.personal
        print(f"{key.id}  {key.name}: {rights}; made {key.created:%Y-%m-%d}{ended}")


async def revoke(manager: KeyManager, which: str) -> None:
    key = await manager.revoke(await _named(manager, which))
    _say(f"{key.name} is revoked. `memekin keys renew {key.id}` would bring its users back.")


async def set_personal(manager: KeyManager, which: str, personal: bool) -> None:
    key = await manager.set_personal(await _named(manager, which), personal)
    outcome = "are one person's, who is remembered" if personal else "are not remembered"
    _say(f"Requests to {key.name} that name no user {outcome}.")


async def renew(manager: KeyManager, which: str) -> None:
    _, secret = await manager.renew(key := await _named(manager, which))
    if key.revoked:
        _say(f"{key.name} was revoked. It works again, with this secret and its former rights.")
    print(secret)


def login(path: Path | None, *, end_others: bool) -> None:
    work = partial(_login, end_others=end_others)
    with_store(load_settings(path), partial(_audited, work, Cast()))


async def _login(manager: KeyManager, *, end_others: bool) -> None:
    logins = Logins(manager.keys.store, manager.keys.clock)
    if end_others:
        await manager.audit.note(TERMINAL, "console.logout_all")
        await logins.end_all()
        _say("Every browser is logged out.")
    if address := running_address():
        print(await logins.link(address))
    elif not end_others:
        raise MemekinError("No console is being served. Start `memekin run`, with `api` on.")


async def _named(manager: KeyManager, which: str) -> ApiKey:
    """Of several with one name, those that are revoked are passed over."""
    named = [key for key in await manager.all() if which in (key.id, key.name)]
    match [key for key in named if not key.revoked] or named:
        case [key]:
            return key
        case []:
            raise MemekinError("No key has that name or id. `memekin keys list` shows them.")
        case several:
            ids = ", ".join(key.id for key in several)
            raise MemekinError(f"Several keys have that name. Give one's id: {ids}.")


def _say(text: str) -> None:
    print(text, file=sys.stderr)
