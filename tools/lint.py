"""Runs every formatter, linter and type checker, and names those that fail. Changes no file."""

import argparse
import subprocess
import sys

from tools.product import ROOT

_FUZZ = "--manifest-path fuzz/.package/Cargo.toml"
_EXAMPLES = "examples/flink/run examples/iceberg/run examples/spark/run examples/spark/write"
_CHECKS = {
    "python": ["ruff check .", "ruff format --check .", "mypy"],
    "shell": [f"shellcheck .ci/run .ci/long .ci/setup.sh tools/dev {_EXAMPLES}"],
    "go": ["go -C tools/bench/franz vet", "gofmt -d tools/bench/franz"],
    "rust": [
        "python -m tools.imports",
        "cargo fmt --all --check",
        f"cargo fmt --check {_FUZZ}",
        "cargo clippy --locked --workspace --all-targets -- -D warnings",
        f"cargo clippy --locked {_FUZZ} -- -D warnings",
    ],
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/dev lint", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(_CHECKS), help="default: all")
    failed = []
    for language in parser.parse_args().only or _CHECKS:
        for command in _CHECKS[language]:
            print(f"--- {command}", flush=True)
            if subprocess.call(command.split(), cwd=ROOT) != 0:
                failed.append(command)
    for command in failed:
        print(f"error: failed: {command}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
