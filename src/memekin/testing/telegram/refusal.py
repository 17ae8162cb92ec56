"""The Bot API's way of saying no."""

from http import HTTPStatus
from typing import Any


class Refusal(Exception):
    """An error answer. `parameters` are those of the Bot API's `ResponseParameters`."""

    def __init__(self, status: int, detail: str = "", **parameters: float) -> None:
        phrase = HTTPStatus(status).phrase
        super().__init__(f"{phrase}: {detail}" if detail else phrase)
        self.status = status
        self.parameters = parameters

    @property
    def body(self) -> dict[str, Any]:
        body = {"ok": False, "error_code": self.status, "description": str(self)}
        return body | {"parameters": self.parameters} if self.parameters else body


def too_many_requests(retry_after: float) -> Refusal:
    return Refusal(429, f"retry after {retry_after}", retry_after=retry_after)
