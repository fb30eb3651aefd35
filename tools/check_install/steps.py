"""Installing with Cargo, and running the result."""

import json
import os
import shlex
import subprocess
from pathlib import Path

from tools import product
from tools.kafka.maven import ToolError

PACKAGES = ["lakekey", "lakekey-core"]


def run(folder: Path, *command: str | Path, seconds: float | None = None) -> str:
    """Returns a command's standard output. Its standard error is shown."""
    shown = shlex.join(map(str, command))
    # Drop git's variables, which inside a hook would point git at the checkout from any folder.
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    }
    environment["CARGO_TARGET_DIR"] = str(product.target_dir())
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=environment,
            stdout=subprocess.PIPE,
            text=True,
            timeout=seconds,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ToolError(f"`{shown}`: {error}") from error
    if done.returncode != 0:
        raise ToolError(f"`{shown}` ended with status {done.returncode}")
    return done.stdout


def install(scratch: Path, *source: str | Path, reuse: bool = True) -> Path:
    """Installs from the source, which must give exactly one program, and returns that.

    Without `reuse`, lakekey's own libraries are compiled even if Cargo thinks them up to date.
    """
    root = scratch / "installed"
    command = ["cargo", "install", "--locked", "--debug", "--force", "--root", str(root)]
    command.append("--message-format=json-render-diagnostics")
    # Run from the checkout, so that rustup picks the toolchain that compiled the dependencies.
    messages = run(product.ROOT, *command, *source)
    if not reuse and (reused := _reused_libraries(messages)):
        for path in reused:
            path.unlink()
        if _reused_libraries(run(product.ROOT, *command, *source)):
            raise ToolError("Cargo used an earlier build in place of this source")
    programs = sorted((root / "bin").iterdir())
    if len(programs) != 1:
        raise ToolError(f"expected one program, and got {[path.name for path in programs]}")
    return programs[0]


def _reused_libraries(messages: str) -> list[Path]:
    return [
        Path(name)
        for message in map(json.loads, messages.splitlines())
        if message.get("fresh")
        and message["target"]["kind"] == ["lib"]
        and message["target"]["name"].replace("_", "-") in PACKAGES
        for name in message["filenames"]
    ]


def settle_lock_file(crate: Path) -> None:
    """Fits a crate's Cargo.lock to its changed manifest, and keeps every other version."""
    run(product.ROOT, "cargo", "update", "--workspace", "--manifest-path", crate / "Cargo.toml")


def check_demo(program: Path) -> None:
    shown = run(program.parent, program, "demo", seconds=120)
    for expected in ["partition path", "too_old"]:
        if expected not in shown:
            raise ToolError(f"the demo does not show {expected!r}:\n{shown}")
