"""The stack's files, read with the tools that read them in production."""

import json
import os
import subprocess
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parents[2]

# The top-level mapping of a JSON or YAML file.
Document = dict[str, Any]


def run(*command: str | Path, env: Mapping[str, str] | None = None, cwd: Path = ROOT) -> str:
    done = subprocess.run(
        command,
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"
    return done.stdout


def lakekey() -> Path:
    assert "LAKEKEY_BIN" in os.environ, "run these checks with tools/dev check-stack"
    return Path(os.environ["LAKEKEY_BIN"]).resolve()


def load_yaml(path: str) -> Document:
    return dict(yaml.safe_load((ROOT / path).read_text()))


def dashboard() -> Document:
    return dict(json.loads((ROOT / "dashboards/lakekey.json").read_text()))


@cache
def services() -> Document:
    """The compose file's services, with anchors and short forms expanded."""
    return dict(
        json.loads(run("docker-compose", "--profile=hudi", "config", "--format", "json"))[
            "services"
        ]
    )


def on_host(service: str, path: str) -> str:
    """Maps a path in a service's container to its host path. Other text is returned unchanged."""
    for mount in services()[service].get("volumes", []):
        if mount["type"] == "bind" and Path(path).is_relative_to(mount["target"]):
            return str(mount["source"] / Path(path).relative_to(mount["target"]))
    return path
