"""One connection to an MCP server, by pipes or HTTP, and its tools as actions.

A result's texts and links go to the model, and its first image goes with the reply. `isError` is a
refusal that the member may read. A tool that is marked read-only is `repeatable`. Resources,
prompts, sampling, elicitation, OAuth and the older SSE transport are not supported.
"""

import asyncio
import json
import logging
import math
import os
import threading
from base64 import b64decode
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager

import anyio
import httpx2
import mcp_types
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from pydantic import SecretStr

from memekin.actions.json_schemas import checker, tool_of
from memekin.actions.plugins import Action, Arguments
from memekin.config.mcp_servers import McpServer
from memekin.core.declarations import Declaration
from memekin.core.errors import ActionError, MemekinError
from memekin.core.text import printable, redacted
from memekin.models.endpoints import needs_no_proxy
from memekin.plugin import Context

STDERR_BYTES_KEPT, LONGEST_QUOTED, SHORTEST_SECRET = 8_192, 200, 6
_HINTS = {
    **dict.fromkeys((401, 403), " Check its `headers`."),
    **dict.fromkeys((404, 405), " Check its `url`, which often ends in /mcp."),
}
START_SECONDS, LOOK_EVERY_SECONDS = 30, 60
MOST_PAGES, MOST_TOOLS = 100, 500

log = logging.getLogger(__name__)


def action_of(
    tool: mcp_types.Tool,
    server_name: str,
    server: McpServer,
    ask: Callable[[str, Arguments], Awaitable[mcp_types.CallToolResult]],
) -> Action:
    """Raises `ValueError` for a tool that cannot be used."""
    offered = tool_of(tool.name, tool.description or tool.title or "", tool.input_schema)

    async def call(arguments: Arguments, context: Context) -> str:
        result = await ask(tool.name, arguments)
        text = _text_of(result)
        if result.is_error:
            raise ActionError(text or "The tool could not do that.")
        pictures = [each for each in result.content if isinstance(each, mcp_types.ImageContent)]
        if not pictures:
            return text
        note = await asyncio.to_thread(_attach, pictures[0], offered.name, context)
        return f"{text}\n{note}".strip()

    is_read_only = bool(tool.annotations and tool.annotations.read_only_hint)
    return Action(
        tool=offered,
        plugin=server_name,
        options=Declaration(who=server.who, timeout=server.timeout, repeatable=is_read_only),
        check=checker(tool.input_schema),
        call=call,
    )


def _text_of(result: mcp_types.CallToolResult) -> str:
    """A structured result comes as text too, unless the server left that out."""
    text = "\n".join(filter(None, map(_block_as_text, result.content)))
    if text or result.structured_content is None:
        return text
    return json.dumps(result.structured_content, ensure_ascii=False)


def _block_as_text(block: mcp_types.ContentBlock) -> str:
    match block:
        case (
            mcp_types.TextContent(text=text)
            | mcp_types.EmbeddedResource(resource=mcp_types.TextResourceContents(text=text))
        ):
            return text
        case mcp_types.ResourceLink(name=name, uri=uri):
            return f"{name}: {uri}"
        case mcp_types.ImageContent():
            return ""
    return f"[{block.type} left out]"


def _attach(picture: mcp_types.ImageContent, tool: str, context: Context) -> str:
    """The tool has done its work, so a picture that cannot be sent is no failure."""
    try:
        context.send_picture(b64decode(picture.data), f"what {tool} made")
    except (ValueError, ActionError):
        return "It made a picture that cannot be sent."
    return "The picture is attached."


class McpTransport:
    def __init__(self, server: McpServer) -> None:
        self.refusal = ""
        """What to say of the last HTTP status, if it was an error."""
        self._server = server
        self._stderr = b""
        self._reader: threading.Thread | None = None

    @asynccontextmanager
    async def client(self) -> AsyncIterator[Client]:
        # The SDK logs a traceback for every stray line, and quotes addresses and results.
        for name in ("mcp.client", "mcp.shared", "client"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        url = self._server.url
        async with self._over_http(url) if url else self._over_pipes() as client:
            yield client

    async def last_words(self) -> str:
        """A sentence with the last line of the child's stderr, less all that it was given."""
        if self._reader:
            await asyncio.to_thread(self._reader.join, 1)
        text = self._stderr.decode(errors="replace").strip()
        arguments = (each.rpartition("=")[2] for each in self._server.command_line[1:])
        given = [*_revealed(self._server.env).values(), *arguments]
        text = redacted(text, [each for each in given if len(each) >= SHORTEST_SECRET], "[hidden]")
        line = printable(text.rpartition("\n")[2])[:LONGEST_QUOTED]
        return f"It last wrote: “{line}”." if line else ""

    @asynccontextmanager
    async def _over_http(self, url: SecretStr) -> AsyncIterator[Client]:
        http = await asyncio.to_thread(  # it reads the system's certificates
            httpx2.AsyncClient,
            headers=_revealed(self._server.headers),
            timeout=httpx2.Timeout(None),
            trust_env=not needs_no_proxy(url.get_secret_value()),
            event_hooks={"response": [self._note_status]},
        )
        streams = streamable_http_client(url.get_secret_value(), http_client=http)
        async with http, Client(streams, cache=None) as client:
            yield client

    @asynccontextmanager
    async def _over_pipes(self) -> AsyncIterator[Client]:
        """The SDK adds only the likes of PATH and HOME to `env`, so the child sees no token."""
        command, *args = self._server.command_line
        child = StdioServerParameters(
            command=command, args=args, env=_revealed(self._server.env), cwd=self._server.cwd
        )
        source, sink = os.pipe()
        self._reader = threading.Thread(target=self._drain, args=(source,), daemon=True)
        self._reader.start()
        with os.fdopen(sink, "w") as stderr:
            async with Client(stdio_client(child, stderr), cache=None) as client:
                yield client

    def _drain(self, source: int) -> None:
        with os.fdopen(source, "rb", buffering=0) as pipe:
            while chunk := pipe.read(STDERR_BYTES_KEPT):
                self._stderr = (self._stderr + chunk)[-STDERR_BYTES_KEPT:]

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            status = response.status_code
            hint = _HINTS.get(status, "")
            self.refusal = f"answered with HTTP {status}.{hint}" * (status >= 300)


def _revealed(secrets: Mapping[str, SecretStr]) -> dict[str, str]:
    return {name: secret.get_secret_value() for name, secret in secrets.items()}


class McpSession:
    def __init__(self, name: str, server: McpServer) -> None:
        self.actions: dict[str, Action] | None = None
        """By the server's own names for them, while it answers."""
        self.has_answered = False
        self._name, self._server = name, server
        self._transport = McpTransport(server)
        self._client: Client | None = None
        self._tools: list[mcp_types.Tool] = []
        self._scope = anyio.CancelScope()
        self._doubt = asyncio.Event()

    async def run(self, on_answer: Callable[[], None]) -> str:
        """Until it fails or is ended. Returns what the server did, to follow its name."""
        patience = max(START_SECONDS, self._server.timeout)
        problem = f"did not answer in {patience:g} s."
        try:
            with self._scope:
                self._scope.deadline = anyio.current_time() + patience
                async with self._transport.client() as client:
                    await self._watch(client, patience, on_answer)
        except Exception as error:  # noqa: BLE001 - a server never stops the cast
            problem = self._transport.refusal or _failure_of(error)
        # Once it has been called, what it writes may quote a member.
        return (
            problem
            if self.has_answered
            else f"{problem} {await self._transport.last_words()}".strip()
        )

    def end(self) -> None:
        self._scope.cancel()

    async def _watch(self, client: Client, patience: float, on_answer: Callable[[], None]) -> None:
        """Listing the tools again both follows their changes and shows that the server lives."""
        self._client = client
        try:
            while True:
                self._doubt.clear()
                if (tools := await _tools_of(client)) != self._tools or self.actions is None:
                    self._tools = tools
                    self.actions = await asyncio.to_thread(self._actions_of, tools)
                self._scope.deadline, self.has_answered = math.inf, True
                on_answer()
                with anyio.move_on_after(LOOK_EVERY_SECONDS):
                    await self._doubt.wait()
                self._scope.deadline = anyio.current_time() + patience
        finally:
            self._client = self.actions = None

    def _actions_of(self, tools: list[mcp_types.Tool]) -> dict[str, Action]:
        actions = {}
        for tool in tools:
            try:
                actions[tool.name] = action_of(tool, self._name, self._server, self._call)
            except ValueError as error:
                log.warning("The MCP tool %r is left out: %s.", f"{self._name}.{tool.name}", error)
        return actions

    async def _call(self, tool: str, arguments: Arguments) -> mcp_types.CallToolResult:
        if self._client is None:
            raise ActionError("That tool cannot be reached just now.")
        try:
            return await self._client.call_tool(tool, dict(arguments))
        except BaseException as error:
            self._doubt.set()
            if not isinstance(error, MCPError | httpx2.HTTPError):
                raise
            if getattr(error, "code", None) == mcp_types.INVALID_PARAMS:
                raise ActionError(str(error)) from None
            raise MemekinError(f"Its MCP server {_failure_of(error)}") from None


async def _tools_of(client: Client) -> list[mcp_types.Tool]:
    tools: list[mcp_types.Tool] = []
    cursor = None
    for _ in range(MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor) or len(tools) >= MOST_TOOLS:
            break
    return tools[:MOST_TOOLS]


def _failure_of(error: BaseException) -> str:
    """Never the error's own text, which may hold a secret."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, httpx2.HTTPError):
        return f"cannot be reached ({type(error).__name__})."
    if isinstance(error, OSError):
        return f"cannot be started: {error.strerror or type(error).__name__}."
    if not isinstance(error, MCPError):
        return f"failed with an unexpected {type(error).__name__}."
    if error.code == mcp_types.CONNECTION_CLOSED:
        return "closed the connection."
    return f"answered with the error {error.code}."
