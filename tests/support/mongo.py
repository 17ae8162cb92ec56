"""A real MongoDB server for the tests and benchmarks."""

import asyncio
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pymongo
from filelock import FileLock

from memekin.core.paths import cache_folder


class NoBuild(Exception):
    """conda-forge has no MongoDB for this platform."""


def find_mongod():
    """The one on PATH, else one from conda-forge, installed into the cache at first use."""
    if found := shutil.which("mongod"):
        return found
    prefix = cache_folder() / "test-mongodb"
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{prefix}.lock"):
        if not (prefix / "installed").exists():
            asyncio.run(_install(prefix))
            (prefix / "installed").touch()
    return shutil.which("mongod", path=f"{prefix / 'bin'}{os.pathsep}{prefix / 'Library/bin'}")


async def _install(prefix):
    import rattler

    try:
        records = await rattler.solve(
            ["conda-forge"], ["mongodb"], virtual_packages=rattler.VirtualPackage.detect()
        )
    except rattler.exceptions.SolverError as error:
        if "No candidates were found for mongodb" in str(error):
            raise NoBuild(str(error)) from error
        raise
    await rattler.install(records, prefix, show_progress=False)


class Mongod:
    """A server of our own on loopback, which can be killed and started again."""

    def __init__(self, folder: Path):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"mongodb://127.0.0.1:{self.port}"
        self._command = [
            *(find_mongod(), "--dbpath", folder, "--logpath", folder / "log", "--logappend"),
            *("--bind_ip", "127.0.0.1", "--port", str(self.port)),
            *("--wiredTigerCacheSizeGB", "0.5"),
        ]

    def start(self):
        self._process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        deadline = time.monotonic() + 90
        while True:
            try:
                with pymongo.MongoClient(self.url, serverSelectionTimeoutMS=500) as client:
                    return client.admin.command("ping")
            except pymongo.errors.ConnectionFailure:
                if self._process.poll() is not None or time.monotonic() > deadline:
                    self.kill()
                    raise

    def kill(self):
        self._process.kill()
        self._process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
