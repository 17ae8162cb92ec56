"""What the owner wrote."""

import logging
from dataclasses import dataclass, field
from pathlib import Path

from memekin.actions.loading import load_plugins
from memekin.actions.plugins import Plugins
from memekin.characters import Cast, bundled_folder, load_cast
from memekin.core.errors import FileFaults
from memekin.core.messages import Persona
from memekin.core.settings import AccountSettings, Settings
from memekin.core.settings_file import check_accounts, load_settings
from memekin.core.sources import Source
from memekin.runtime.accounts import personas_for
from memekin.runtime.recasting import Stamp, stamp_of

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Project:
    settings: Settings
    cast: Cast
    stamp: Stamp = frozenset()
    """The state of the characters' folder just before they were loaded."""
    plugins: Plugins = field(default_factory=Plugins)

    @classmethod
    def load(cls, path: Path | None) -> "Project":
        """Broken characters are reported and left out. Broken settings raise `FileFaults`."""
        settings = load_settings(path)
        stamp = stamp_of(settings.characters or bundled_folder())
        cast, faults = load_cast(settings.characters)
        if not cast:
            raise FileFaults(faults)
        for fault in (*faults, *check_accounts(path, cast)):
            log.warning("%s", fault)
        return cls(settings, cast, stamp, load_plugins(settings.plugins))

    def personas(self, account: AccountSettings) -> list[Persona]:
        return personas_for(account, self.cast)

    @property
    def sources(self) -> dict[str, tuple[Source, ...]]:
        return {each.id: each.knowledge for each in self.cast.values() if each.knowledge}
