"""Runs the table check under each release of Hudi, on one broker."""

import sys

from tools import product
from tools.kafka.cluster import any_broker
from tools.kafka.maven import ToolError
from tools.spark.launch import run_module
from tools.tables import plan


def main() -> int:
    args = plan.parser().parse_args()
    product.binary()
    releases = args.release[-1:] if set(args.source) <= plan.WITH_POSTGRES else args.release
    with any_broker():
        failed = [r for r in releases if run_module(r, "tools.tables.release", *sys.argv[1:]) != 0]
    print(f"\nFAILED under Hudi {', '.join(failed)}." if failed else "\nAll tables passed.")
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ToolError as error:
        sys.exit(f"error: {error}")
