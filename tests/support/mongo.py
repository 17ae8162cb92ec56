"""Real MongoDB servers for the tests and benchmarks."""

import time
from pathlib import Path

import pymongo

from tests.support.servers import NoBuild, Server, find_program, free_port

__all__ = ["Mongod", "NoBuild", "ReplicaSet", "find_mongod"]


def find_mongod():
    return find_program("mongod", "mongodb")


class Mongod(Server):
    def __init__(self, folder: Path, *options):
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"mongodb://{self.address}"
        super().__init__(
            [
                *(find_mongod(), "--dbpath", folder, "--logpath", folder / "log", "--logappend"),
                *("--bind_ip", "127.0.0.1", "--port", str(self.port)),
                *("--wiredTigerCacheSizeGB", "0.5", *options),
            ]
        )

    def ask(self, *command):
        options = {"directConnection": True, "serverSelectionTimeoutMS": 500}
        with pymongo.MongoClient(self.url, **options) as client:
            return client.admin.command(*command)

    def answers(self):
        try:
            return self.ask("hello")
        except pymongo.errors.ConnectionFailure:
            return None


class ReplicaSet:
    """Three members. MongoDB's own wait before an election is 10 s."""

    def __init__(self, folder: Path, election_seconds=10):
        self._settings = {"electionTimeoutMillis": election_seconds * 1000}
        self._settings["heartbeatIntervalMillis"] = election_seconds * 200
        self.members = []
        for name in "abc":
            (folder / name).mkdir()
            quiet = ("--setParameter", "diagnosticDataCollectionEnabled=false")
            self.members.append(Mongod(folder / name, "--replSet", "rs", *quiet))

    def url(self, database):
        return f"mongodb://{','.join(m.address for m in self.members)}/{database}?replicaSet=rs"

    def primary(self):
        """Waits for one."""
        deadline = time.monotonic() + 90
        while time.monotonic() < deadline:
            for member in self.members:
                if (member.answers() or {}).get("isWritablePrimary"):
                    return member
            time.sleep(0.2)
        raise TimeoutError("No primary was elected")

    def __enter__(self):
        try:
            for member in self.members:
                member.launch()
            for member in self.members:
                member.start()
            members = [{"_id": id_, "host": m.address} for id_, m in enumerate(self.members)]
            config = {"_id": "rs", "members": members, "settings": self._settings}
            self.members[0].ask("replSetInitiate", config)
            self.primary()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for member in self.members:
            member.kill()
