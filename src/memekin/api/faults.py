"""Whatever goes wrong, in the one shape. No message repeats a value, which may be a secret."""

from fastapi.exceptions import RequestValidationError, WebSocketRequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from memekin.api.bodies import not_json
from memekin.api.errors import Refused
from memekin.api.validation import invalid
from memekin.core.errors import MemekinError
from memekin.core.tasks import report

FORESEEN = (MemekinError, HTTPException, RequestValidationError, WebSocketRequestValidationError)


def answer_to(error: Exception) -> JSONResponse:
    refused = refusal_of(error)
    return JSONResponse(refused.body, refused.status, refused.headers)


def refusal_of(error: Exception) -> Refused:
    """One that was not foreseen is also logged."""
    match error:
        case MemekinError():
            return Refused.of(error)
        case RequestValidationError(body=bytes()):
            return not_json()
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
