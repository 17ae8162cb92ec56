"""The one shape of an error, which is also OpenAI's."""

from collections.abc import Mapping

from memekin.core.errors import MemekinError, ModelError, StoreUnavailable


class Refused(MemekinError):
    """A request cannot be served. `message` names the cause and the remedy."""

    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        *,
        param: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.param, self.headers = status, code, param, headers

    @classmethod
    def of(cls, error: MemekinError) -> "Refused":
        if isinstance(error, Refused):
            return error
        if isinstance(error, StoreUnavailable):
            return cls(503, "store_unavailable", str(error), headers={"Retry-After": "5"})
        if isinstance(error, ModelError):
            return cls(502, "model_failed", str(error))
        return bad_request(str(error))

    @property
    def body(self) -> dict[str, dict[str, str | None]]:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        return {
            "error": {"message": str(self), "type": kind, "code": self.code, "param": self.param}
        }


def bad_request(message: str, param: str | None = None) -> Refused:
    return Refused(400, "invalid_request", message, param=param)


def too_soon(message: str, seconds: int) -> Refused:
    return Refused(429, "rate_limit_exceeded", message, headers={"Retry-After": str(seconds)})


def not_found(what: str, listing: str) -> Refused:
    return Refused(404, "not_found", f"There is no such {what}. GET {listing} lists them.")
