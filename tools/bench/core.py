"""Measures the core without Kafka, in time and in instructions, which load does not affect."""

import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from tools.bench.results import Core
from tools.kafka.maven import ToolError, require

_RECORDS_IN_A_PASS = 10_000


def measure(binaries: Path) -> Iterator[Core]:
    for workload in ("orders", "date-string", "wide"):
        program = [str(binaries / "examples/bench-enrich"), workload]
        # Subtracting one pass from three cancels the cost of startup and of generating the records.
        one, three = (_instructions([*program, f"--passes={passes}"]) for passes in (1, 3))
        times = json.loads(_run(program).stdout)
        yield Core(workload, round((three - one) / 2 / _RECORDS_IN_A_PASS), **times)


def _instructions(command: list[str]) -> int:
    valgrind = [require("valgrind", "to count instructions"), "--tool=cachegrind", "--cache-sim=no"]
    report = _run([*valgrind, "--cachegrind-out-file=/dev/null", *command]).stderr
    if not (count := re.search(r"I\s+refs:\s+([\d,]+)", report)):
        raise ToolError(f"valgrind gave no count:\n{report}")
    return int(count[1].replace(",", ""))


def _run(command: list[str]) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise ToolError(f"{' '.join(command)} failed:\n{done.stderr}")
    return done
