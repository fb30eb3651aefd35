"""Type-checks the dashboard against the Grafana release that the stack runs."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.stack.project import ROOT, dashboard, run, services

PROJECT = ROOT / "tests/stack/grafana"


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    copy = tmp_path_factory.mktemp("grafana")
    shutil.copytree(PROJECT, copy, dirs_exist_ok=True)
    run("npm", "install", "--silent", "--ignore-scripts", cwd=copy)
    return copy


def type_errors(folder: Path, text: str) -> str:
    source = f'import type {{ Dashboard }} from "./types";\nexport const it: Dashboard = {text};\n'
    (folder / "dashboard.ts").write_text(source)
    flags = ["--noEmit", "--strict", "--skipLibCheck", "--module", "preserve", "--target", "es2022"]
    command = [str(folder / "node_modules/.bin/tsc"), *flags, "dashboard.ts"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    return "" if done.returncode == 0 else f"{done.stdout}{done.stderr} ({done.returncode})"


def test_the_dashboard_has_grafanas_types(folder: Path) -> None:
    version = json.loads((PROJECT / "package.json").read_text())["dependencies"]["@grafana/schema"]
    assert services()["grafana"]["image"].endswith(f":{version}")
    assert type_errors(folder, json.dumps(dashboard(), indent=1)) == ""


@pytest.mark.parametrize(
    ("right", "wrong"),
    [('"fillOpacity"', '"fillOpaque"'), ('"palette-classic"', '"classic"'), ('"calcs"', '"calc"')],
)
def test_the_types_catch_a_slip(folder: Path, right: str, wrong: str) -> None:
    errors = type_errors(folder, json.dumps(dashboard(), indent=1).replace(right, wrong, 1))
    assert wrong in errors


def test_the_rows_put_the_questions_in_order() -> None:
    rows = [panel["title"] for panel in dashboard()["panels"] if panel["type"] == "row"]
    for title, word in zip(rows, ["flowing", "held back", "timestamps", "even"], strict=False):
        assert word in title
    assert dashboard()["panels"][0]["title"] == rows[0]
