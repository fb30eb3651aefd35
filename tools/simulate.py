"""Drives the real worker against a model of Kafka, seed after seed, in a release build."""

import argparse
import sys

from tools.cargo import ignored_test_passes

_TEST = "pipeline::simulation::seeds::a_long_run"


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/dev simulate", description=__doc__)
    add = parser.add_argument
    add("--faults", type=int, default=1_000_000, metavar="N", help="faults in all (1,000,000)")
    add("--seed", type=int, metavar="S", help="replay one seed in a debug build, with its trace")
    args = parser.parse_args()
    if args.faults < 1:
        parser.error("--faults must be at least 1")
    variables = {"LAKEKEY_SIM_FAULTS": str(args.faults)}
    if args.seed is not None:
        if args.seed < 0:
            parser.error("--seed must be at least 0")
        variables["LAKEKEY_SIM_SEED"] = str(args.seed)
    return 0 if ignored_test_passes("lakekey", _TEST, variables, release=args.seed is None) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
