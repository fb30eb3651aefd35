"""A Postgres server on loopback that logs changes for Debezium."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tools.kafka.cluster import free_ports
from tools.kafka.maven import ToolError


@dataclass(frozen=True)
class Postgres:
    port: int

    def sql(self, statements: str) -> list[list[str]]:
        """Runs the statements as one transaction, and returns the rows of their queries."""
        address = ["--host=127.0.0.1", f"--port={self.port}", "--username=postgres"]
        output = _run("psql", *address, "-XAtq", f"--command={statements}")
        return [line.split("|") for line in output.splitlines()]

    def connector(self, prefix: str) -> dict[str, str]:
        """The settings that Debezium needs to send this database to topics under `prefix`."""
        return {
            "name": prefix,
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "database.hostname": "127.0.0.1",
            "database.port": str(self.port),
            "database.user": "postgres",
            "database.dbname": "postgres",
            "plugin.name": "pgoutput",
            "topic.prefix": prefix,
        }


@contextmanager
def serve() -> Iterator[Postgres]:
    (port,) = free_ports(1)
    with tempfile.TemporaryDirectory(prefix="lakekey-postgres-") as folder:
        if user := _user():
            shutil.chown(folder, user)
        data = f"--pgdata={folder}/data"
        _run("initdb", data, "--username=postgres", "--auth=trust", "--no-sync", "--encoding=UTF8")
        settings = f"-p {port} -h 127.0.0.1 -k {folder} -c wal_level=logical -c timezone=UTC"
        _run("pg_ctl", "start", data, f"--log={folder}/log", f"--options={settings}")
        try:
            yield Postgres(port)
        finally:
            _run("pg_ctl", "stop", data, "--mode=immediate")


def _user() -> str | None:
    """Postgres refuses to run as root."""
    return "nobody" if os.geteuid() == 0 else None


def _run(program: str, *arguments: str) -> str:
    # Debian keeps the server's programs off the PATH.
    folders = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    path = shutil.which(program, path=os.pathsep.join(folders))
    if path is None:
        raise ToolError(f"{program} is not installed; install PostgreSQL, or use --source random")
    done = subprocess.run(
        [path, *arguments], user=_user(), cwd="/", capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise ToolError(f"{program} failed: {done.stderr}")
    return done.stdout
