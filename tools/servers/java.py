"""A Java program that runs in the background, and what it needs on disk."""

import subprocess
import tarfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from tools import product
from tools.kafka.maven import ToolError, class_path, require
from tools.kafka.topics import wait_for

_PATIENCE_SECONDS = 400

_Answer = TypeVar("_Answer")


@dataclass(frozen=True)
class Program:
    process: subprocess.Popen[bytes]
    log: Path

    def wait_for(self, what: str, question: Callable[[], _Answer]) -> _Answer:
        """Polls until `question` is true. A failure quotes the end of the log."""

        def ask() -> _Answer:
            if self.process.poll() is not None:
                raise ToolError(f"Java ended before {what}")
            return question()

        try:
            return wait_for(what, ask, _PATIENCE_SECONDS)
        except ToolError as error:
            raise ToolError("\n".join([str(error), *product.last_lines(self.log, 40)])) from None


@contextmanager
def running(log: Path, *arguments: str) -> Iterator[Program]:
    # A short run is over before the optimising compiler pays for itself.
    options = ["-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    command = [require("java", "to run a server"), *options, *arguments]
    with log.open("wb") as out, subprocess.Popen(command, stdout=out, stderr=out) as process:
        try:
            yield Program(process, log)
        finally:
            process.kill()


def properties_text(properties: Mapping[str, object]) -> str:
    """Formats a properties file. The values must need no escaping."""
    return "".join(f"{name}={value}\n" for name, value in properties.items())


def unpack(artifact: str, into: Path) -> Path:
    archives = Path(class_path(Path(__file__).with_name("archives") / "pom.xml")).parent
    (archive,) = archives.glob(f"{artifact}-*.tar.gz")
    with tarfile.open(archive) as files:
        files.extractall(into)
    return into
