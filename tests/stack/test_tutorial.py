"""Runs the tutorial's commands in one shell, and compares their output with the page."""

import os
import re
import signal
import subprocess
from contextlib import suppress

from tests.stack.project import ROOT

PAGE = (ROOT / "docs/tutorial.md").read_text()
# Matches dates and times, which differ between runs.
CLOCK = re.compile(r"\b(20\d\d-\d\d-\d\d|\d\d:\d\d|\d{10,13}|in \d+\.\d s)\b")


def blocks(language: str) -> list[str]:
    return re.findall(rf"(?s)```{language}\n(.*?)```", PAGE)


def plain(text: str) -> str:
    return " ".join(CLOCK.sub("_", text).split())


def test_the_tutorial_runs_as_written_and_prints_what_it_shows() -> None:
    command = ["bash", "-euo", "pipefail", "-c", "".join(blocks("sh"))]
    variables = {k: v for k, v in os.environ.items() if k != "CARGO_TARGET_DIR"}
    log = ROOT / "target/tutorial.log"
    log.parent.mkdir(exist_ok=True)
    with log.open("w") as out:
        shell = subprocess.Popen(
            command, cwd=ROOT, env=variables, stdout=out, stderr=out, start_new_session=True
        )
    try:
        status = shell.wait()
    finally:
        # After a failure the tutorial's last step has not run, so stop its processes here.
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGTERM)
        subprocess.run(["bash", "-c", blocks("sh")[-1]], cwd=ROOT, capture_output=True, check=False)
    printed = log.read_text()
    assert status == 0, printed
    shown = [line for block in blocks("text") for line in block.splitlines()]
    assert shown
    assert [line for line in shown if plain(line) not in plain(printed)] == []
