"""Installing from the source tree: by its path, and by a git URL."""

import shutil
from pathlib import Path

from tools.check_install.steps import PACKAGES, check_demo, install, run
from tools.product import ROOT


def check_path(scratch: Path) -> None:
    check_demo(install(scratch, "--path", ROOT))


def check_git(scratch: Path) -> None:
    repository = scratch / "lakekey"
    _commit_working_tree(repository)
    # Cargo stores this build under the same names as the checkout's, and never looks for changes in
    # a git source. A different profile keeps the two apart, and an earlier run's build is not
    # reused.
    apart = [f"--config=profile.dev.package.{name}.codegen-units=255" for name in PACKAGES]
    # Name no package, which works only while a single package has binaries.
    check_demo(install(scratch, "--git", repository.as_uri(), *apart, reuse=False))


def _commit_working_tree(repository: Path) -> None:
    """Makes a new repository, so that it includes uncommitted work and is never shallow."""
    listed = run(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in set(listed.split("\0")):
        if (ROOT / name).is_file() or (ROOT / name).is_symlink():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, repository / name, follow_symlinks=False)
    run(repository, "git", "init", "--quiet", "--initial-branch=main")
    run(repository, "git", "add", "--all", "--force")
    tree = run(repository, "git", "write-tree").strip()
    # With a fixed author and time, the same files give the same commit, which Cargo checks out
    # once.
    who = "check-install <check-install@localhost> 1000000000 +0000"
    text = repository.with_name("commit")
    text.write_text(f"tree {tree}\nauthor {who}\ncommitter {who}\n\nThe working tree\n")
    commit = run(repository, "git", "hash-object", "-t", "commit", "-w", text).strip()
    run(repository, "git", "update-ref", "HEAD", commit)
