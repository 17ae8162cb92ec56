"""A chat model on a server."""

from memekin.core.clock import Clock
from memekin.core.models import Completion
from memekin.models.adapting import AdaptingModel
from memekin.models.answers import Response, WrongCapField, read_completion
from memekin.models.endpoints import Endpoint
from memekin.models.request import Request
from memekin.models.server_client import ServerClient


class ServerModel(ServerClient, AdaptingModel):
    """A `ChatModel` on an OpenAI-compatible server."""

    def __init__(self, endpoint: Endpoint, clock: Clock) -> None:
        super().__init__(endpoint, clock)
        self._cap_field = endpoint.cap_field

    async def _send(self, request: Request) -> Completion:
        async def read(response: Response) -> Completion:
            return read_completion(response, self._endpoint, request)

        try:
            return await self._call("chat/completions", self._body(request), read)
        except WrongCapField:
            self._cap_field = "max_completion_tokens"
            return await self._call("chat/completions", self._body(request), read)

    def _body(self, request: Request) -> dict[str, object]:
        numbers = request.numbers(self._endpoint)
        body = {
            "model": self._endpoint.model,
            "messages": request.messages(),
            self._cap_field: numbers.pop("max_tokens"),
            **self._endpoint.extra_body,
            **numbers,
        }
        if request.tools:
            body["tools"] = request.functions()
        if request.shape:
            body["response_format"] = request.response_format()
        return body
