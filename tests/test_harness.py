import re
from pathlib import Path

import pytest

from memekin import MemekinError
from memekin.testing import Harness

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


async def test_the_documented_test_passes(monkeypatch):
    code = re.findall(r"```python\n(.*?)```", (ROOT / "docs/testing.md").read_text(), re.DOTALL)
    exec(next(each for each in code if "Harness" in each), names := {})
    monkeypatch.chdir(ROOT)
    await names["test_dice"]()


async def test_the_documented_langchain_tool_works():
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/tools.md").read_text(), re.DOTALL)
    Path("words.py").write_text(code)
    async with Harness("words.py", actions=["count_words"]) as chat:
        assert await chat.say("Ana", "/count such many words") == "3"
