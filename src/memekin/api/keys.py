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
        secret = _new_secret()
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

    async def with_hash(self, hash: str) -> Key | None:
        """It may be revoked."""
        return await self.store.get(KEYS, hash)

    async def opened_by(self, secret: str) -> Key | None:
        key = await self.with_hash(hashed(secret))
        return key if key and not key.revoked else None

    async def renew(self, key: Key) -> tuple[Key, str]:
        """A new secret in place of the old one, or of a revoked one. The users stay."""
        secret = _new_secret()
        renewed = replace(key, hash=hashed(secret), revoked=None)
        await self.store.write(KEYS.put(renewed), KEYS.delete(key.hash), durable=True)
        return renewed, secret

    async def revoke(self, key: Key) -> None:
        if not key.revoked:
            await self.store.write(KEYS.put(replace(key, revoked=self.clock.now())), durable=True)


def _new_secret() -> str:
    return PREFIX + secrets.token_hex(32)


def hashed(secret: str) -> str:
    """A secret is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
