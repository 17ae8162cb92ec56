"""Telling the owner of what needs them."""

import logging

log = logging.getLogger(__name__)


class Notices:
    def tell(self, topic: str, text: str) -> None:
        """An `Alert`."""
        log.warning("%s", text)
