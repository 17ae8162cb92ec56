"""Importing is most of a command's time, so each imports only what it uses."""

import subprocess
import sys

import pytest

REPORTING = """
import atexit, sys
from memekin.cli import main
atexit.register(lambda: print("", *(name for name, it in sys.modules.items() if it)))
main()
"""


def imported_by(command):
    done = subprocess.run(
        [sys.executable, "-c", REPORTING, *command.split()], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())


@pytest.mark.parametrize(
    "command", ["why", "stats", "keys list", "login --end-others", "pause doge"]
)
def test_a_command_that_needs_only_the_store_does_not_import_the_app(command):
    imported = imported_by(command)
    assert "memekin.store" in imported
    assert "memekin.app.parts" not in imported


@pytest.mark.parametrize("command", ["spending", "memory show"])
def test_a_command_that_takes_no_turn_does_not_import_the_pipeline(command):
    imported = imported_by(command)
    assert "memekin.app.parts" in imported
    assert "memekin.runtime.pipeline" not in imported


def test_run_leaves_the_app_until_the_embedder_has_begun_to_load():
    program = "import sys, memekin.cli.run; sys.exit('memekin.app.parts' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
