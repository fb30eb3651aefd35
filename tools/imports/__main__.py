"""Checks that no files or folders import each other, and that ARCHITECTURE.md has their order."""

import sys
from pathlib import Path

from tools.imports import graph, rules

ROOT = Path(__file__).parents[2]


def main() -> int:
    architecture = (ROOT / "ARCHITECTURE.md").read_text(encoding="utf-8")
    status = 0
    for source in ("crates/lakekey-core/src", "src"):
        imports = graph.read(ROOT / source)
        order = rules.listed_order(architecture, source)
        for problem in (*rules.circles(imports), *rules.out_of_order(imports, order)):
            print(f"error: in {source}, {problem}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
