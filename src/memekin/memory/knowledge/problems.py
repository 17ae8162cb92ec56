"""What is wrong with the sources just now."""

import logging
from collections.abc import Hashable, Iterable

from memekin.memory.knowledge.documents import one_line

log = logging.getLogger(__package__)


class Problems:
    def __init__(self) -> None:
        self._by_subject: dict[Hashable, list[str]] = {}
        self._logged: set[str] = set()

    def note(self, subject: Hashable, problems: Iterable[object]) -> None:
        """Replace all that was wrong with a subject."""
        self._by_subject[subject] = [one_line(str(problem)) for problem in problems]

    def lines(self) -> list[str]:
        return [*dict.fromkeys(line for lines in self._by_subject.values() for line in lines)]

    def log_new(self) -> None:
        """A problem is logged again only if it went away and came back."""
        lines = self.lines()
        for line in lines:
            if line not in self._logged:
                log.warning("%s", line)
        self._logged = set(lines)
