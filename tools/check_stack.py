"""Checks docker-compose.yml, deploy/, dashboards/, .github/ and the tutorial, with no containers.

Other arguments go to pytest:

  tools/dev check-stack -k 'not image'     (leaves out the release build)

Programs that are not on PATH are unpacked into the cache, and nothing is installed elsewhere:
Prometheus with apt-get download, the others with micromamba. Grafana's types come through npm.
LAKEKEY_BIN names a built binary.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tools import product
from tools.kafka.maven import ToolError, cache_dir, require

_FROM_CONDA = ["docker-compose", "kustomize", "actionlint"]
# conda-forge's Prometheus comes without promtool, which newer Debians package on its own.
_FROM_DEBIAN = ["prometheus", "promtool"]


def put_programs_on_path() -> None:
    folder = cache_dir() / "stack-tools"
    os.environ["PATH"] += f":{folder}/conda/bin:{folder}/debian/usr/bin"
    if not all(map(shutil.which, _FROM_CONDA)):
        create = [_fetcher("micromamba", ", ".join(_FROM_CONDA), folder), "create", "--quiet"]
        create += ["--yes", "--prefix", str(folder / "conda"), "--channel", "conda-forge"]
        subprocess.run([*create, *_FROM_CONDA], check=True)
    for package in _FROM_DEBIAN:
        if not shutil.which(package):
            download = [_fetcher("apt-get", package, folder), "download", "--quiet", package]
            with tempfile.TemporaryDirectory() as scratch:
                subprocess.run(download, cwd=scratch, check=True)
                (archive,) = Path(scratch).glob("*.deb")
                subprocess.run(["dpkg", "--extract", archive, folder / "debian"], check=True)


def _fetcher(program: str, wanted: str, folder: Path) -> str:
    found = require(program, f"to fetch what PATH lacks: {wanted}")
    print(f"Fetching {wanted} into {folder}, once", file=sys.stderr)
    folder.mkdir(exist_ok=True)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="tools/dev check-stack",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    _, for_pytest = parser.parse_known_args()
    os.chdir(product.ROOT)
    put_programs_on_path()
    if not os.environ.get("LAKEKEY_BIN"):
        os.environ["LAKEKEY_BIN"] = str(product.cargo_build("dev") / "lakekey")
    os.execv(sys.executable, [sys.executable, "-m", "pytest", "tests/stack", *for_pytest])


if __name__ == "__main__":
    try:
        main()
    except (ToolError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
