"""A real Temporal server for the tests and benchmarks, which keeps its data in a SQLite file."""

import subprocess
from pathlib import Path

from tests.support.servers import Server, find_program, free_port


def find_temporal():
    return find_program("temporal", "temporalio-cli")


class TemporalServer(Server):
    def __init__(self, folder: Path):
        port, self._program = free_port(), find_temporal()
        self.address = f"127.0.0.1:{port}"
        super().__init__(
            [
                *(self._program, "server", "start-dev", "--headless", "--log-level", "never"),
                *(
                    "--ip",
                    "127.0.0.1",
                    "--port",
                    str(port),
                    "--db-filename",
                    folder / "temporal.db",
                ),
                *("--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=NORMAL"),
                *("--dynamic-config-value", "frontend.enableServerVersionCheck=false"),
            ],
            TEMPORAL_VERSION_CHECK_DISABLED="true",
        )

    def answers(self):
        question = ("operator", "namespace", "describe", "-n", "default", "--address", self.address)
        return subprocess.run([self._program, *question], capture_output=True).returncode == 0
