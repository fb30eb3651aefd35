"""CPU time and peak memory of one whole process, all its threads included. Linux only."""

import bisect
import contextlib
import os
import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from tools.kafka.maven import ToolError
from tools.product import last_lines

_SAMPLE_SECONDS = 0.02


class Watched:
    def __init__(self, command: list[str], log: Path) -> None:
        self.started = time.time()
        self.seconds = 0.0
        self.total_cpu = 0.0
        self.peak_mib = 0.0
        self._log = log
        self._samples = [(self.started, 0.0)]
        with log.open("wb") as output:
            self.child = subprocess.Popen(command, stdout=output, stderr=output)

    def cpu(self) -> float:
        """CPU seconds so far, from the clock that clock_getcpuclockid(3) names for the process."""
        return time.clock_gettime(~self.child.pid << 3 | 2)

    def cpu_at(self, moment: float) -> float:
        """CPU seconds at the last sample before a wall-clock time."""
        return self._samples[max(bisect.bisect(self._samples, (moment, 0.0)) - 1, 0)][1]

    def finish(self, patience: float = 1800) -> None:
        """Samples the process until it exits, which it must do with status 0."""
        exited = os.WEXITED | os.WNOHANG | os.WNOWAIT
        while os.waitid(os.P_PID, self.child.pid, exited) is None:
            self._samples.append((time.time(), self.cpu()))
            # Avoid ru_maxrss, which starts from the size of the parent that forked.
            status = Path(f"/proc/{self.child.pid}/status").read_text()
            if peak := re.search(r"VmHWM:\s*(\d+)", status):
                self.peak_mib = int(peak[1]) / 1024
            if time.time() - self.started > patience:
                self.child.kill()
            time.sleep(_SAMPLE_SECONDS)
        self.seconds = time.time() - self.started
        self.total_cpu = self.cpu()
        if status_code := self.child.wait():
            log = "\n".join(last_lines(self._log, 20))
            raise ToolError(f"{self.child.args!r} ended with status {status_code}:\n{log}")


@contextlib.contextmanager
def watch(command: list[str], log: Path) -> Iterator[Watched]:
    process = Watched(command, log)
    try:
        yield process
    finally:
        process.child.kill()
        process.child.wait()
