"""Supervises one instance: restarts it when it exits, and records each unexpected exit."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tools.product import last_lines

NAME_VARIABLE = "LAKEKEY_INSTANCE"
# This is far longer than lakekey's own drain timeout.
_SHUTDOWN_SECONDS = 60


@dataclass(frozen=True)
class Exit:
    """An exit that the harness did not ask for, or an unclean answer to SIGTERM."""

    instance: str
    # "by itself", "after SIGTERM" or "hung"
    how: str
    status: int
    time: str
    log: list[str]

    @property
    def is_defect(self) -> bool:
        """Status 1 is a deliberate stop, as after fencing. A panic or a signal is not."""
        return self.how == "hung" or self.status != 1


class Instance:
    def __init__(self, name: str, command: list[str], folder: Path, exits: list[Exit]) -> None:
        self.name = name
        self._command = command
        self._log = folder / f"{name}.log"
        self._exits = exits
        self._is_disturbed = False
        self._start()

    @property
    def is_up(self) -> bool:
        settled = time.monotonic() - self._started > 1
        return settled and not self._is_disturbed and self._process.poll() is None

    def supervise(self) -> None:
        backed_off = time.monotonic() - self._started > 1
        if backed_off and not self._is_disturbed and self._process.poll() is not None:
            self._note("by itself")
            self._start()

    def disturb(self, number: signal.Signals, outage: float) -> Iterator[None]:
        """Applies a fault and later undoes it, yielding whenever it has to wait."""
        self._is_disturbed = True
        if number == signal.SIGTERM:
            yield from self.shut_down()
        else:
            self._process.send_signal(number)
        yield from pause(outage)
        if number == signal.SIGSTOP:
            self._process.send_signal(signal.SIGCONT)
        else:
            self._process.wait()
            self._start()
        self._is_disturbed = False

    def shut_down(self) -> Iterator[None]:
        self._is_disturbed = True
        self._process.terminate()
        deadline = time.monotonic() + _SHUTDOWN_SECONDS
        while self._process.poll() is None:
            if time.monotonic() > deadline:
                self.kill()
                self._note("hung")
                return
            yield
        if self._process.returncode != 0:
            self._note("after SIGTERM")

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _start(self) -> None:
        with self._log.open("a") as log:
            print(f"--- started at {clock()}", file=log, flush=True)
            variables = {**os.environ, NAME_VARIABLE: self.name}
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log, env=variables)
        self._started = time.monotonic()

    def _note(self, how: str) -> None:
        status = self._process.returncode
        self._exits.append(Exit(self.name, how, status, clock(), last_lines(self._log, 5)))


def clock() -> str:
    return time.strftime("%H:%M:%S", time.gmtime())


def pause(seconds: float) -> Iterator[None]:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        yield
