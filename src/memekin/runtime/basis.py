"""What a reply was made from, so that it can be erased with any of it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Basis:
    sources: tuple[str, ...] = ()
    people: tuple[str, ...] = ()
    confided: bool = False
    """Some of it may be told to the asker here, but not kept for the room."""

    def __or__(self, other: "Basis") -> "Basis":
        return Basis(
            tuple(dict.fromkeys((*self.sources, *other.sources))),
            tuple(sorted({*self.people, *other.people})),
            self.confided or other.confided,
        )
