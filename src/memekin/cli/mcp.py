"""`memekin mcp`."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

from memekin.api.auth.keys import Caller
from memekin.api.mcp_server import Call, mcp_server
from memekin.app import Project
from memekin.cli.terminal import at_a_terminal, owner
from memekin.core.messages import Person

if TYPE_CHECKING:
    from memekin.api.memory.user import UserMemory


def mcp(path: Path | None, user: str | None) -> None:
    if at_a_terminal():
        print("This command is for an MCP client to start. Ctrl-D leaves.", file=sys.stderr)
    with redirect_stdout(sys.stderr):  # for a plugin that prints
        project = Project.load(path)
    asyncio.run(_serve(project, owner(user)))


async def _serve(project: Project, person: Person) -> None:
    """The store opens at the first call, since a client starts its servers long before that."""
    memory, opening = None, asyncio.Lock()
    async with AsyncExitStack() as stack:

        async def memory_of(_: Call, user: str | None) -> "UserMemory":
            nonlocal memory
            async with opening:
                memory = memory or await _open_memory(project, person, stack)
            return memory.of(None if user == person.name else user)

        await mcp_server(memory_of, _printing_to_stderr).run_stdio_async()


async def _open_memory(project: Project, person: Person, stack: AsyncExitStack) -> "UserMemory":
    from memekin.api.chat.talks import ApiChats
    from memekin.api.memory.user import UserMemory
    from memekin.app import open_app
    from memekin.app.runtime import Runtime

    app = await stack.enter_async_context(open_app(project))
    app.start_periodic_tasks()
    talks = ApiChats(Runtime(app).chat, project.cast, app.clock, person)
    caller = Caller.at_the_console(person)
    return UserMemory(project.cast, app.forgetting, app.knowledge, app.memory, talks, caller)


@asynccontextmanager
async def _printing_to_stderr(_: object) -> AsyncIterator[None]:
    """The SDK diverts stdout while it serves, but what is still buffered then would follow it."""
    with redirect_stdout(sys.stderr):
        yield
