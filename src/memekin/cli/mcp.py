"""`memekin mcp`."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, redirect_stdout
from functools import cache
from pathlib import Path

from memekin.api.auth.keys import Caller
from memekin.api.chat.talks import ApiChats
from memekin.api.mcp_server import Call, mcp_server
from memekin.api.memory.user import UserMemory
from memekin.app import Project, open_app
from memekin.cli.terminal import at_a_terminal, owner
from memekin.core.messages import Person


def mcp(path: Path | None, user: str | None) -> None:
    if at_a_terminal():
        print("This command is for an MCP client to start. Ctrl-D leaves.", file=sys.stderr)
    with redirect_stdout(sys.stderr):  # for a plugin that prints
        project = Project.load(path)
    asyncio.run(_serve(project, owner(user)))


async def _serve(project: Project, person: Person) -> None:
    async with open_app(project) as app:

        @cache
        def memory() -> UserMemory:
            """Made at the first call, since a client starts its servers long before it uses one."""
            from memekin.app.runtime import Runtime

            talks = ApiChats(Runtime(app).chat, project.cast, app.clock, person)
            caller = Caller.at_the_console(person)
            return UserMemory(
                project.cast, app.forgetting, app.knowledge, app.memory, talks, caller
            )

        def memory_of(_: Call, user: str | None) -> UserMemory:
            return memory().of(None if user == person.name else user)

        app.start_periodic_tasks()
        await mcp_server(memory_of, _printing_to_stderr).run_stdio_async()


@asynccontextmanager
async def _printing_to_stderr(_: object) -> AsyncIterator[None]:
    """The SDK diverts stdout while it serves, but what is still buffered then would follow it."""
    with redirect_stdout(sys.stderr):
        yield
