"""Who is asking, and what they may do."""

from dataclasses import dataclass
from typing import Self

from memekin.api.errors import Refused, not_found
from memekin.api.keys import Key, Scope
from memekin.characters import Cast, Character
from memekin.core.messages import Person
from memekin.core.text import well_formed

NAMELESS = "friend"
LONGEST_USER = 200


@dataclass(frozen=True, slots=True, kw_only=True)
class Caller:
    id: str
    name: str
    scopes: frozenset[Scope]
    characters: tuple[str, ...] = ()
    """All of them if empty."""
    owner: Person | None = None
    """Set for the owner's own console."""

    @classmethod
    def with_key(cls, key: Key) -> Self:
        return cls(id=key.id, name=key.name, scopes=key.scopes, characters=key.characters)

    @classmethod
    def at_the_console(cls, owner: Person) -> Self:
        return cls(id="console", name="console", scopes=frozenset({Scope.ADMIN}), owner=owner)

    def may(self, *any_of: Scope) -> bool:
        return not self.scopes.isdisjoint((Scope.ADMIN, *any_of))

    def sees(self, character: str | None) -> bool:
        """None stands for what concerns no one character."""
        return not self.characters or character in self.characters

    def require_whole_cast(self) -> None:
        if self.characters:
            message = "This key is tied to some characters. Use one for the whole cast."
            raise Refused(403, "forbidden", message)

    def character(self, cast: Cast, id: str) -> Character:
        """One that the key is not tied to does not exist for it."""
        character = cast.get(id.lower())
        if character is None or not self.sees(character.id):
            raise not_found("character", "/v1/characters")
        return character

    def person(self, user: str | None) -> Person:
        """Whatever name a key gives, the person is the key's own."""
        name = well_formed(user or "").strip()
        if self.owner and not name:
            return self.owner
        return Person(f"api:{self.id}:{name or NAMELESS}", name or NAMELESS)
