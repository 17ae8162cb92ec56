import asyncio
import re
import subprocess
import sys
from pathlib import Path

import pytest

from memekin.core.settings_file import load_settings
from tests.support.stage import write_settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


async def test_the_library_example_runs(model):
    write_settings(model)
    program = [sys.executable, "-c", example("library.md", "python")]
    out = await asyncio.to_thread(subprocess.check_output, program, text=True)
    assert out == "gm\n('1',) I live in Porto\n"


def test_the_settings_example_loads(monkeypatch):
    monkeypatch.setenv("TELEGRAM_TOKEN", "1:a")
    Path("memekin.yaml").write_text(example("settings.md", "yaml"))
    assert load_settings().accounts[0].allow.chats == ("-1001234567890",)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
