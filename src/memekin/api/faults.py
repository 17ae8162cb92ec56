"""Whatever goes wrong, in the one shape. No message repeats a value, which may be a secret."""

from collections.abc import Sequence
from typing import Any

from fastapi.exceptions import RequestValidationError, WebSocketRequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from memekin.api.errors import Refused
from memekin.core.errors import MemekinError
from memekin.core.tasks import report

FORESEEN = (MemekinError, HTTPException, RequestValidationError, WebSocketRequestValidationError)
MOST_FAULTS_NAMED = 3
LONGEST_NAME = 40


def answer_to(error: Exception) -> JSONResponse:
    refused = refusal_of(error)
    return JSONResponse(refused.body, refused.status, refused.headers)


def refusal_of(error: Exception) -> Refused:
    """One that was not foreseen is also logged."""
    match error:
        case MemekinError():
            return Refused.of(error)
        case RequestValidationError(body=bytes()):
            message = "The body should be JSON. Send it with `Content-Type: application/json`."
            return Refused(400, "invalid_request", message)
        case RequestValidationError() | WebSocketRequestValidationError():
            return invalid([{**each, "loc": each["loc"][1:]} for each in error.errors()])
        case HTTPException(status_code=404):
            message = "There is no such route. GET /v1/openapi.json lists them."
            return Refused(404, "not_found", message)
        case HTTPException(status_code=405):
            message = "This route does not take that method. `Allow` lists those that it does."
            return Refused(405, "method_not_allowed", message, headers=error.headers)
        case HTTPException():
            message = f"{error.detail.rstrip('.')}. Mend the request."
            return Refused(error.status_code, "invalid_request", message, headers=error.headers)
    report("a request to the API", error)
    return Refused(500, "internal_error", "Memekin met a fault of its own. Its log has more.")


def invalid(faults: Sequence[Any]) -> Refused:
    """From pydantic's list of errors."""
    named = faults[:MOST_FAULTS_NAMED]
    places = [".".join(str(step)[:LONGEST_NAME] for step in each["loc"]) for each in named]
    sentences = [
        f"{f'`{place}`' if place else 'The body'}: {_problem(each)}."
        for place, each in zip(places, named, strict=True)
    ]
    return Refused(400, "invalid_request", " ".join(sentences), param=places[0] or None)


def _problem(fault: Any) -> str:
    if fault["type"] == "union_tag_invalid":  # the one message of pydantic's that quotes the input
        return f"{fault['ctx']['discriminator']} should be one of {fault['ctx']['expected_tags']}"
    return str(fault["msg"]).removeprefix("Value error, ").rstrip(".")
