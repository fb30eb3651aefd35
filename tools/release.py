"""Builds the archive of a release for this machine, and its checksums."""

import argparse
import hashlib
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tools import product
from tools.kafka.maven import ToolError

_COMPLETIONS = {
    "bash": "share/bash-completion/completions/lakekey",
    "zsh": "share/zsh/site-functions/_lakekey",
    "fish": "share/fish/vendor_completions.d/lakekey.fish",
}
_DOCUMENTS = ["LICENSE", "README.md", "CHANGELOG.md", "examples/orders.toml"]


def build(profile: str, out: Path) -> Path:
    """Builds and returns the archive, whose contents are laid out like /usr/local."""
    built = product.cargo_build(profile, "--bin=lakekey") / "lakekey"
    version = subprocess.check_output([built, "--version"], text=True).split()[-1]
    name = f"lakekey-{version}-{platform.machine()}-{sys.platform}"
    out.mkdir(parents=True, exist_ok=True)
    archive = out / f"{name}.tar.gz"
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(archive, "w:gz") as tar:
        _lay_out(built, Path(scratch, name))
        tar.add(Path(scratch, name), name, filter=_anonymous)
    _write_checksums(out, sorted(out.glob("lakekey-*.tar.gz")))
    return archive


def _lay_out(built: Path, root: Path) -> None:
    def new(path: str) -> Path:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        return root / path

    subprocess.run(["strip", "-o", new("bin/lakekey"), built], check=True)
    subprocess.run([built, "man", root / "share/man/man1"], check=True)
    for shell, path in _COMPLETIONS.items():
        new(path).write_bytes(subprocess.check_output([built, "completions", shell]))
    for document in _DOCUMENTS:
        shutil.copy(product.ROOT / document, new(f"share/doc/lakekey/{document}"))
    shutil.copytree(product.ROOT / "docs", root / "share/doc/lakekey/docs")
    _write_checksums(root, sorted(filter(Path.is_file, root.rglob("*"))))


def _write_checksums(folder: Path, files: list[Path]) -> None:
    lines = (
        f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.relative_to(folder)}\n"
        for file in files
    )
    (folder / "SHA256SUMS").write_text("".join(lines))


def _anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    return entry


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/dev release", description=__doc__)
    parser.add_argument("--out", type=Path, default=product.target_dir() / "dist", metavar="DIR")
    print(build("release", parser.parse_args().out))


if __name__ == "__main__":
    try:
        main()
    except (ToolError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
