"""The real command on a pseudo-terminal."""

import asyncio
import contextlib
import os
import pty
import re
import termios

from tests.support.stage import MEMEKIN, end

ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Terminal:
    def __init__(self, descriptor, process):
        self.process = process
        self.everything = ""
        self._descriptor = descriptor
        self._read = 0

    def receive(self):
        with contextlib.suppress(OSError):
            self.everything += ESCAPES.sub(
                "", os.read(self._descriptor, 65536).decode(errors="replace")
            )

    async def expect(self, text):
        """Wait for text that has not been waited for yet."""
        try:
            async with asyncio.timeout(60):
                while (found := self.everything.find(text, self._read)) < 0:
                    await asyncio.sleep(0.02)
        except TimeoutError:
            raise AssertionError(f"{text!r} never appeared in:\n{self.everything}") from None
        self._read = found + len(text)

    async def answer(self, question, line):
        await self.expect(question)
        self.press(line + "\r")

    def press(self, keys):
        os.write(self._descriptor, keys.encode())


@contextlib.asynccontextmanager
async def on_a_terminal(*arguments):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (40, 200))
    process = await asyncio.create_subprocess_exec(
        *MEMEKIN,
        *arguments,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        start_new_session=True,
        env=os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"},
    )
    terminal = Terminal(ours, process)
    asyncio.get_running_loop().add_reader(ours, terminal.receive)
    try:
        yield terminal
        assert "Traceback" not in terminal.everything
    finally:
        await end(process)
        asyncio.get_running_loop().remove_reader(ours)
        os.close(ours)
        os.close(theirs)
