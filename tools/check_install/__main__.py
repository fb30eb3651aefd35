"""Installs lakekey in each way that a user can, and runs what was installed.

  archive    as `tools/dev release` packs it, unpacked outside the checkout
  crates     from the unpacked output of `cargo package`; nothing is uploaded
  git        from a file:// URL, of a repository made of the working tree
  generator  the first release's example generator, as a crate outside the checkout
  path       from the checkout

All are debug builds in the checkout's target folder, so they reuse what `cargo test` compiled.
"""

import argparse
import fcntl
import hashlib
import shutil
import sys
import time

from tools.check_install import archive, crates, generator, sources
from tools.kafka.maven import ToolError, cache_dir
from tools.product import ROOT

# Install from the checkout last, so that the target folder is left with the checkout's binary.
_WAYS = {
    "archive": archive.check,
    "crates": crates.check,
    "git": sources.check_git,
    "generator": generator.check,
    "path": sources.check_path,
}


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="tools/dev check-install",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--only", nargs="+", choices=list(_WAYS), help="default: all")
    chosen = parser.parse_args().only or _WAYS
    # Cargo keeps a build for each source folder, so every run uses the same one.
    scratch = cache_dir() / f"install-{hashlib.sha256(bytes(ROOT)).hexdigest()[:12]}"
    failures = []
    with scratch.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(scratch, ignore_errors=True)
        for name, check in _WAYS.items():
            if name not in chosen:
                continue
            print(f"--- {name}", flush=True)
            started = time.monotonic()
            (scratch / name).mkdir(parents=True)
            try:
                check(scratch / name)
            except ToolError as error:
                failures.append(f"error: {name}: {error}")
            else:
                shutil.rmtree(scratch / name)
                print(f"{name}: passed in {time.monotonic() - started:.0f} s", flush=True)
    for failure in failures:
        print(failure, file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
