"""Which links and wallet addresses the owner stands behind."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote

from memekin.safety.links import DOT, Link, links_in
from memekin.safety.plain import Plain
from memekin.safety.wallets import Address, addresses_in

_PARTS = re.compile(r"(?is)(?:https?://|mailto:)?(?:www\.|\*\.)?([^/?#]*)(.*)")
_HOST = re.compile(r"(?:[\w+-]+@)?[\w.-]+(?::\d+)?")
_LEADS_AWAY = re.compile(r"//|/\.\.|[\\*|`。]|~~")


@dataclass(frozen=True, slots=True)
class Target:
    """Where a link leads. Look-alike letters stay as they are, so they make another host."""

    host: str
    rest: str

    @classmethod
    def of(cls, link: str) -> "Target":
        parts = _PARTS.fullmatch(link)
        assert parts is not None
        return cls(DOT.sub(".", parts[1]).lower(), parts[2].rstrip("/"))

    def covers(self, other: "Target") -> bool:
        """A domain covers its subdomains, and a path what lies under it."""
        if not _HOST.fullmatch(other.host) or _LEADS_AWAY.search(unquote(other.rest)):
            return False
        if not self.rest:
            return other.host == self.host or other.host.endswith(
                (f".{self.host}", f"@{self.host}")
            )
        is_under = other.rest.startswith(self.rest) and other.rest[len(self.rest) :][:1] in "/?#"
        return other.host == self.host and is_under


class Permits:
    """For one reply. `supplied` is read only when a link or an address is asked about."""

    def __init__(self, allowed: Sequence[Target], supplied: Iterable[str]) -> None:
        self._allowed = allowed
        self._supplied = supplied

    def has_link(self, link: Link) -> bool:
        target = Target.of(link.written)
        return any(allowed.covers(target) for allowed in self._allowed) or target in self._targets

    def has_address(self, address: Address) -> bool:
        return address.key in self._addresses

    @cached_property
    def _texts(self) -> list[Plain]:
        return [Plain(text) for text in self._supplied]

    @cached_property
    def _targets(self) -> set[Target]:
        """Each link, and its bare host, but no other page there: anybody can post on some."""
        found = (link for text in self._texts for link in links_in(text, doubtful=True))
        targets = {Target.of(link.written) for link in found}
        return targets | {Target(target.host, "") for target in targets}

    @cached_property
    def _addresses(self) -> set[str]:
        return {address.key for text in self._texts for address in addresses_in(text)}
