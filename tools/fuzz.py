"""Fuzzes one parser. Needs nightly Rust and cargo-fuzz."""

import argparse
import os

from tools.product import ROOT


def main() -> None:
    targets = sorted(path.stem for path in (ROOT / "fuzz/fuzz_targets").glob("*.rs"))
    parser = argparse.ArgumentParser(prog="tools/dev fuzz", description=__doc__)
    parser.add_argument("target", choices=targets)
    parser.add_argument("seconds", type=int, nargs="?", default=600, help="default: 600")
    args = parser.parse_args()
    command = ["cargo", "+nightly", "fuzz", "run", "--fuzz-dir", "fuzz/.package"]
    # The parsers have no unsafe code, so overflow checks and assertions replace a sanitizer.
    command += ["--sanitizer", "none", "--debug-assertions", args.target]
    command += ["--", "-dict=fuzz/avro.dict", f"-max_total_time={args.seconds}"]
    os.chdir(ROOT)
    os.execvp("cargo", command)


if __name__ == "__main__":
    main()
