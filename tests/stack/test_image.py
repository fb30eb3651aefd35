"""The Dockerfile's build step, run natively on the files that .dockerignore lets through."""

import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from tests.stack.project import ROOT, run

DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", " ")

# The shared libraries in distroless/cc that a Rust and C program may link to.
IN_THE_IMAGE = re.compile(r"(lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)|ld-linux-[\w-]+)\.so\.\d+")


def instructions(name: str) -> list[str]:
    return re.findall(rf"^{name} (.+)$", DOCKERFILE, re.MULTILINE)


@pytest.fixture(scope="module")
def binary(tmp_path_factory: pytest.TempPathFactory) -> Path:
    context = tmp_path_factory.mktemp("context")
    for name in re.findall(r"^!(.+)$", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
        # Both ways of copying keep modification times, so that cargo can reuse an earlier release
        # build.
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, context / name)
        else:
            shutil.copy2(ROOT / name, context / name)
    target = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
    (context / "target").symlink_to(target)
    (step,) = (step for step in instructions("RUN") if "cargo build" in step)
    command = re.sub(r"--mount=\S+", "", step)
    run("sh", "-c", command, cwd=context, env={"CARGO_TARGET_DIR": str(target)})
    _, built, _ = instructions("COPY")[-1].split()
    return context / Path(built).relative_to(instructions("WORKDIR")[0])


def test_both_stages_share_a_glibc_and_the_compiler_is_new_enough() -> None:
    build, final = instructions("FROM")
    toolchain = re.match(r"rust:(\d+)\.(\d+)\.\d+-(\w+)", build)
    assert toolchain
    assert f"cc-{({'bookworm': 'debian12', 'trixie': 'debian13'})[toolchain[3]]}:" in final
    manifest = tomllib.loads((ROOT / "Cargo.toml").read_text())
    oldest = manifest["workspace"]["package"]["rust-version"]
    assert [int(toolchain[1]), int(toolchain[2])] >= [int(n) for n in oldest.split(".")[:2]]


def test_cmake_is_installed_if_the_build_uses_it() -> None:
    is_used = 'name = "cmake"' in (ROOT / "Cargo.lock").read_text()
    assert is_used == any("cmake" in step.split() for step in instructions("RUN"))


def test_the_binary_needs_only_libraries_that_the_final_stage_has(binary: Path) -> None:
    needed = re.findall(r"\(NEEDED\).*\[(.+)\]", run("readelf", "--dynamic", binary))
    assert needed
    assert [name for name in needed if not IN_THE_IMAGE.fullmatch(name)] == []


def test_the_binary_runs_the_demo_with_no_environment(binary: Path) -> None:
    shown = subprocess.run([binary, "demo"], env={}, capture_output=True, text=True, check=True)
    assert "too_old" in shown.stdout
