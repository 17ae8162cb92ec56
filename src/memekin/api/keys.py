"""API keys. Only a hash of each is stored."""

import hashlib
import secrets
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from memekin.core.clock import Clock, microseconds
from memekin.store import Filing, Store, Table

PREFIX = "mk_"


class Scope(StrEnum):
    CHAT = "chat"
    READ = "read"
    ADMIN = "admin"
    """It includes the others."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Key:
    id: str
    """The namespace of its users."""
    name: str
    hash: str
    scopes: frozenset[Scope]
    characters: tuple[str, ...] = ()
    """All of them if empty."""
    created: datetime
    revoked: datetime | None = None


KEYS = Table("api_keys", Key, lambda key: Filing(key.hash, microseconds(key.created)))


@dataclass(frozen=True, slots=True)
class Keys:
    store: Store
    clock: Clock

    async def create(
        self, name: str, scopes: Collection[Scope], characters: Collection[str] = ()
    ) -> tuple[Key, str]:
        """The record, and the secret, which cannot be had again."""
        secret = PREFIX + secrets.token_urlsafe(32)
        key = Key(
            id=secrets.token_hex(6),
            name=name,
            hash=hashed(secret),
            scopes=frozenset(scopes),
            characters=tuple(characters),
            created=self.clock.now(),
        )
        await self.store.write(KEYS.put(key), durable=True)
        return key, secret

    async def all(self) -> list[Key]:
        return await self.store.all(KEYS)

    async def opened_by(self, secret: str) -> Key | None:
        key = await self.store.get(KEYS, hashed(secret))
        return key if key and not key.revoked else None

    async def revoke(self, key: Key) -> None:
        await self.store.write(KEYS.put(replace(key, revoked=self.clock.now())), durable=True)


def hashed(secret: str) -> str:
    """A secret is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
