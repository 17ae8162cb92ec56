import asyncio
import json
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from memekin import MemekinError
from memekin.testing import Harness
from tests.support.examples import files_in, write_files
from tests.support.stage import end, memekin, run_process

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("files", "actions", "problem"),
    [
        (["broken.py"], [], "broken.py:1"),
        (["stray.py"], [], "`vote` is `part_of` none"),
        (["absent.py"], [], "is no plugin"),
        ([], ["remind_you"], "no action or plugin `remind_you`"),
        ([], ["_deliver"], "no action or plugin `_deliver`"),
    ],
)
async def test_a_mistake_fails_the_test_at_once(files, actions, problem):
    Path("broken.py").write_text("1 / 0")
    Path("stray.py").write_text((ROOT / "plugins/poll.py").read_text().replace('"create_', '"'))
    with pytest.raises(MemekinError, match=problem):
        await Harness(*files, actions=actions).__aenter__()


def test_the_documented_test_passes_with_no_warning():
    write_files(files_in("plugins.md"))
    write_files(files_in("testing.md"))
    [command] = re.findall(r"(?m)^pytest .*", (ROOT / "docs/testing.md").read_text())
    ran = subprocess.run([sys.executable, "-m", *command.split()], capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, ""), ran.stdout
    assert "1 passed in" in ran.stdout


async def test_the_documented_program_lets_a_member_talk_to_a_running_cast_and_see_its_posts():
    write_files(files_in("testing.md"))
    pipe = asyncio.subprocess.PIPE
    start = partial(
        asyncio.create_subprocess_exec, sys.executable, "stand_in.py", stdin=pipe, stdout=pipe
    )
    program = await start()

    async def shown(pattern):
        async for line in program.stdout:
            if found := re.match(pattern, line.decode()):
                return found
        pytest.fail(f"The program ended without showing {pattern}")

    try:
        token, server = [
            (await shown(rf"{it}: (\S+)"))[1] for it in ("Telegram token", "API server")
        ]
        room = (await shown(r"You are Ana in (\S+)"))[1]
        doge = f"name: Doge\nposts: {{every: 300d, to: '{room}'}}"
        settings = json.loads(Path("stand-in.yaml").read_text()) | {"api": False}
        assert settings["accounts"] == [
            {"platform": "telegram", "token": token, "base_url": server}
        ]
        write_files({"characters/doge.yaml": doge, "memekin.yaml": json.dumps(settings)})
        async with run_process():
            program.stdin.write(b"Doge, hello\n")
            await shown(r"test \w{8}")
            assert (await memekin("posts", "now", "doge"))[0] == 0
            await shown(r"test \w{8}")
            program.stdin.write(b"/schedule Doge in 1 minute\n")
            await shown("Scheduled. Doge posts once")
            program.stdin.write(b"dm /forget hello\n")
            await shown(r"\(DM\) Erased 1 message")
            program.stdin.close()
            await program.wait()
            program = await start()
            program.stdin.write(b"/cast\n")
            await shown(".*Doge")
        code, report, _ = await memekin("doctor", "--settings", "stand-in.yaml", "--live", room)
        assert (code, " 0 failed" in report) == (0, True), report
        program.stdin.close()
        assert await program.wait() == 0
    finally:
        await end(program)


async def test_the_documented_langchain_tool_works():
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/tools.md").read_text(), re.DOTALL)
    Path("words.py").write_text(code)
    async with Harness("words.py", actions=["count_words"]) as chat:
        assert await chat.say("Ana", "/count such many words") == "3"
