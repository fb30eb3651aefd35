"""Installing from the crates as they would be published."""

import tarfile
import tomllib
from pathlib import Path

from tools.check_install.steps import PACKAGES, check_demo, install, run, settle_lock_file
from tools.kafka.maven import ToolError
from tools.product import ROOT, target_dir

# The largest crate that crates.io accepts.
MAX_BYTES = 10_000_000


def check(scratch: Path) -> None:
    # Skip cargo's verification: the install below does it without rebuilding the dependencies.
    run(ROOT, "cargo", "package", "--workspace", "--locked", "--allow-dirty", "--no-verify")
    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
    program, core = (scratch / f"{name}-{version}" for name in PACKAGES)
    found = []
    for folder in (program, core):
        archive = target_dir() / "package" / f"{folder.name}.crate"
        print(f"{archive.name}: {archive.stat().st_size:,} bytes", flush=True)
        found += problems(archive)
        # -m gives the files the current time. With the archive's times, Cargo would reuse an old
        # build.
        run(scratch, "tar", "-xmzf", archive)
    with (program / "Cargo.toml").open("a") as manifest:
        manifest.write(f'\n[patch.crates-io]\nlakekey-core = {{ path = "../{core.name}" }}\n')
    try:
        settle_lock_file(program)
        # This fails if a crate lacks a file that the build includes, such as the zone table.
        check_demo(install(scratch, "--path", program, reuse=False))
    except ToolError as error:
        found.append(str(error))
    if found:
        raise ToolError("; ".join(found))


def problems(archive: Path) -> list[str]:
    """Lists the problems of a packaged crate that building it would not reveal."""
    with tarfile.open(archive) as crate:
        held = {member.name.partition("/")[2] for member in crate if member.size > 0}
    found = [
        f"{archive.name} lacks {name}" for name in ("LICENSE", "README.md") if name not in held
    ]
    if archive.stat().st_size > MAX_BYTES:
        found.append(f"{archive.name} is larger than {MAX_BYTES:,} bytes")
    return found
