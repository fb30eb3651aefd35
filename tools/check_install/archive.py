"""Checks the archive of a release, extracted outside the checkout."""

from pathlib import Path

from tools import release
from tools.check_install.steps import check_demo, run
from tools.kafka.maven import ToolError


def check(scratch: Path) -> None:
    archive = release.build("dev", scratch)
    run(scratch, "sha256sum", "--check", "--quiet", "SHA256SUMS")
    run(scratch, "tar", "--extract", "--file", archive)
    root = scratch / archive.name.removesuffix(".tar.gz")
    run(root, "sha256sum", "--check", "--quiet", "SHA256SUMS")
    check_demo(root / "bin/lakekey")
    script = "source share/bash-completion/completions/lakekey && complete -p lakekey"
    run(root, "bash", "-c", script)
    for page, expected in {"lakekey.1": "audit", "lakekey-run.1": r"\-\-until\-end"}.items():
        if expected not in (root / "share/man/man1" / page).read_text():
            raise ToolError(f"the man page {page} lacks {expected!r}")
