"""As much of a chat model as awakening needs."""

from collections.abc import Sequence
from typing import Protocol

from memekin.core.models import ChatMessage, Completion, Sampling


class Writer(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def prompt_tokens(self) -> int: ...

    @property
    def may_see(self) -> bool: ...

    async def complete(
        self, prompt: Sequence[ChatMessage], sampling: Sampling | None = None
    ) -> Completion: ...
