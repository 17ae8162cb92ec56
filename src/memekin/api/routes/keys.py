"""Keys, logging in to the console, and the audit log."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Self

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, Field

from memekin.api.auth.access import (
    Admin,
    Anybody,
    WholeCastAdmin,
    cookie_name,
    csrf_token,
    live_key,
    session_secret,
    wrong_guess,
)
from memekin.api.auth.acts import in_words, subject_in_words
from memekin.api.auth.audit import AUDIT, ActOutcome, AuditLog, AuditRecord
from memekin.api.auth.key_manager import LONGEST_NAME, KeyManager
from memekin.api.auth.keys import PREFIX, ApiKey, Caller, KeyStore, Scope, hashed
from memekin.api.auth.logins import SESSION_LASTS, Logins
from memekin.api.dependencies import Injected, Page, Paged
from memekin.api.errors import StrictBody, not_found
from memekin.api.lookup.visible_names import InjectedNames
from memekin.characters import Cast
from memekin.config.sections import ApiSettings
from memekin.core.messages import Person
from memekin.runtime.background.bot_profiles import profiles_of
from memekin.store import Store

router = APIRouter(tags=["keys"])
PERSONAL = "Whether it is one person's, so that requests which name no `user` share a memory."


class Login(BaseModel):
    token: str = Field(max_length=200, description="What follows the link's `#`, or a key.")


class Me(BaseModel):
    name: str
    scopes: list[Scope]
    characters: list[str] = Field(description="Those that the key is tied to. Empty for all.")
    csrf: str | None = Field(description="With a cookie, send it as `X-CSRF-Token`.")


@router.post("/login", status_code=204, include_in_schema=False)
async def log_in(
    login: Login,
    request: Request,
    response: Response,
    api: Injected[ApiSettings],
    audit: Injected[AuditLog],
    logins: Injected[Logins],
    owner: Injected[Person],
) -> None:
    """Logs a browser in with a link or a key.

    A login by key has that key's rights, and ends with it. With the cookie, a request that changes
    anything needs the `csrf` of `GET /v1/me` in `X-CSRF-Token`.
    """
    token, key = login.token.strip(), None
    if token.startswith(PREFIX):
        key = await live_key(request, hashed(token))
    elif not await logins.spend(token.rpartition("#")[2]):
        message = "That is no key, or a link that is used or old. `memekin login` prints a new one."
        raise wrong_guess(request, message)
    caller = Caller.with_key(key) if key else Caller.at_the_console(owner)
    await audit.note(caller, "console.login")
    response.set_cookie(
        cookie_name(request),
        await logins.begin(key),
        max_age=int(SESSION_LASTS.total_seconds()),
        httponly=True,
        samesite="strict",
        secure=request.headers.get("origin", api.url or "").startswith("https:"),
    )


@router.post("/logout", status_code=204, include_in_schema=False)
async def log_out(
    request: Request, response: Response, logins: Injected[Logins], _: Anybody
) -> None:
    """Logs this browser out."""
    if secret := session_secret(request):
        await logins.end(secret)
    response.delete_cookie(cookie_name(request), httponly=True, samesite="strict")


@router.get("/v1/me")
async def get_me(request: Request, caller: Anybody) -> Me:
    """Says what this key may do."""
    return Me(
        name=caller.name,
        scopes=sorted(caller.scopes),
        characters=list(caller.characters),
        csrf=csrf_token(request),
    )


class NewKey(StrictBody):
    name: str = Field(min_length=1, max_length=LONGEST_NAME, examples=["website"])
    scopes: list[Scope] = Field(min_length=1, max_length=10)
    characters: list[Annotated[str, Field(max_length=200)]] = Field(
        [], max_length=1000, description="The ids of those that it is tied to. Empty for all."
    )
    personal: bool = Field(False, description=PERSONAL)


class KeyChange(StrictBody):
    personal: bool = Field(description=PERSONAL)


class KeyInfo(BaseModel):
    id: str
    name: str
    scopes: list[Scope]
    characters: list[str]
    personal: bool = Field(description=PERSONAL)
    created: datetime
    revoked: datetime | None
    is_callers: bool = Field(description="Whether this request was made with it.")


class KeyWithSecret(KeyInfo):
    secret: str = Field(description="It is not stored, and cannot be had again.")
    was_revoked: bool = Field(False, description="Renewing has brought it back into use.")


class AuditEntry(BaseModel):
    at: datetime
    caller: str = Field(description="A key's id, `console` or `terminal`.")
    name: str = Field(description="The key's name.")
    act: str = Field(examples=["memory.read"])
    subject: str = Field(description="The ids of what it was done to.")
    names: dict[str, str] = Field(description="By those ids, what each is called today.")
    what: str = Field(description="The act in words.", examples=["Read memory"])
    to: list[str] = Field(description="The subject in words, less codes that have no name.")
    outcome: ActOutcome | None = Field(description="Null if the act's end was not recorded.")

    @classmethod
    def of(cls, entry: AuditRecord, called: Mapping[str, str]) -> Self:
        ids = entry.subject.replace(",", " ").split()
        return cls(
            at=entry.at,
            caller=entry.caller,
            name=entry.name,
            act=entry.act,
            subject=entry.subject,
            names={id_: called[id_] for id_ in ids if id_ in called},
            what=in_words(entry.act),
            to=subject_in_words(entry.subject, called),
            outcome=entry.outcome,
        )


async def _key_manager(
    audit: Injected[AuditLog], cast: Injected[Cast], keys: Injected[KeyStore], caller: Admin
) -> KeyManager:
    return KeyManager(keys, audit, cast, caller)


Manager = Annotated[KeyManager, Depends(_key_manager)]


@router.get("/v1/keys")
async def list_keys(manager: Manager, paging: Paged) -> Page[KeyInfo]:
    """Lists the keys, without their secrets.

    The newest come first. An admin key that is tied to characters sees and makes only keys that are
    tied to some of them.
    """
    keys, cursor = paging.of(await manager.all())
    return Page(data=[_info(key, manager) for key in keys], next=cursor)


@router.post("/v1/keys", status_code=201)
async def create_key(new: NewKey, manager: Manager) -> KeyWithSecret:
    """Makes a key, and shows its secret once.

    Only a hash of the secret is stored.
    """
    made = await manager.create(new.name, new.scopes, new.characters, personal=new.personal)
    return _with_secret(*made, manager)


@router.patch("/v1/keys/{id}")
async def change_key(id: str, change: KeyChange, manager: Manager) -> KeyInfo:
    """Sets whether a key belongs to one person.

    The characters remember a personal key's requests that name no `user`. What they were told is
    kept either way.
    """
    return _info(await manager.set_personal(await _found(manager, id), change.personal), manager)


@router.delete("/v1/keys/{id}")
async def revoke_key(id: str, manager: Manager) -> KeyInfo:
    """Ends a key.

    Its sockets and logins end too. What its users said is kept.
    """
    return _info(await manager.revoke(await _found(manager, id)), manager)


@router.post("/v1/keys/{id}/renew")
async def renew_key(id: str, logins: Injected[Logins], manager: Manager) -> KeyWithSecret:
    """Gives a key a new secret.

    It keeps its users, and a revoked key works again. The old secret ends, and so do its logins to
    the console, but for the one that asks.
    """
    key, secret = await manager.renew(old := await _found(manager, id))
    if manager.caller.login and manager.caller.id == key.id:
        await logins.carry_over(manager.caller.login, key)
    return _with_secret(key, secret, manager, was_revoked=old.revoked is not None)


@router.get("/v1/audit")
async def list_audit_log(
    cast: Injected[Cast],
    keys: Injected[KeyStore],
    store: Injected[Store],
    names: InjectedNames,
    caller: WholeCastAdmin,
    paging: Paged,
) -> Page[AuditEntry]:
    """Lists what admins did in the last year.

    Each act is noted before it is done, including logins and reads of members' memory. An entry
    holds ids and never anybody's words. Its `outcome` is `done`, `refused` or `failed`, or null if
    the process stopped first. It needs a key that is tied to no character.
    """
    entries, cursor = await paging.newest(store, AUDIT)
    ids = {id_ for entry in entries for id_ in entry.subject.split() if ":" in id_}
    called = {each.id: each.name for each in cast.values()} | await names.of(caller, ids)
    called |= {key.id: key.name for key in await keys.all()}
    bots = {entry.subject for entry in entries if entry.act.startswith("bot.")}
    called |= {id_: profile.name for id_, profile in (await profiles_of(store, ids | bots)).items()}
    return Page(data=[AuditEntry.of(entry, called) for entry in entries], next=cursor)


async def _found(manager: KeyManager, id: str) -> ApiKey:
    for key in await manager.all():
        if key.id == id:
            return key
    raise not_found("key", "/v1/keys")


def _info(key: ApiKey, manager: KeyManager) -> KeyInfo:
    return KeyInfo(
        id=key.id,
        name=key.name,
        scopes=sorted(key.scopes),
        characters=list(key.characters),
        personal=key.personal,
        created=key.created,
        revoked=key.revoked,
        is_callers=key.id == manager.caller.id,
    )


def _with_secret(
    key: ApiKey, secret: str, manager: KeyManager, *, was_revoked: bool = False
) -> KeyWithSecret:
    return KeyWithSecret(**dict(_info(key, manager)), secret=secret, was_revoked=was_revoked)
