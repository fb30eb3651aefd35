"""Kills and freezes lakekey instances and brokers while records flow, then checks the output."""

import argparse
import contextlib
import json
import os
import random
import signal
import sys
from dataclasses import replace
from pathlib import Path

from tools import product
from tools.faults import plan
from tools.faults.trial import Outcome, Setup, Trial
from tools.kafka.cluster import Cluster
from tools.kafka.maven import ToolError

_GUARANTEES = ["at-least-once", "exactly-once"]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/dev faults", description=__doc__)
    add = parser.add_argument
    add("--guarantee", choices=_GUARANTEES, help="default: one after the other")
    add("--protocol", choices=["classic", "consumer"], default="classic", help="of the group")
    add("--records", type=int, default=100_000, help="default: %(default)s")
    add("--faults", type=int, default=12, help="default: %(default)s")
    add("--instances", type=int, choices=range(1, 8), default=3, help="default: %(default)s")
    add("--seed", type=int, default=random.randrange(1_000_000), help="default: a new one")
    add("--release", action="store_true", help="build and test the release binary")
    add("--self-test", action="store_true", help="show that an early commit is caught")
    add("--out", type=Path, default=product.target_dir() / "faults", help="for logs and results")
    args = parser.parse_args()
    if not 0 <= args.faults <= args.records // 1000:
        parser.error("each fault needs at least 1,000 records")
    return args


def self_test_setups(seed: int) -> list[Setup]:
    """Runs one copier twice under the same kills, changing only the order of write and commit."""
    kills = [
        replace(fault, on_broker=False, signal=signal.SIGKILL, calm=1, aim=0.1, outage=0)
        for fault in plan.draw(seed, 4)
    ]
    copier = [sys.executable, "-m", "tools.faults.copier"]
    return [
        Setup(f"{commit}-commit", [*copier, commit], "at-least-once", 10_000, 1, kills)
        for commit in ("late", "early")
    ]


def describe(outcome: Outcome) -> str:
    kinds = ", ".join(f"{count} {kind}" for kind, count in sorted(outcome.faults.items()))
    lines = [
        f"{outcome.name}: {'passed' if outcome.passed else 'FAILED'} in {outcome.seconds} s",
        (
            f"  {outcome.records:,} records, {outcome.dead_letters:,} of them dead letters;"
            f" {outcome.repeats:,} repeated copies"
        ),
        f"  {outcome.faults.total()} faults: {kinds}",
        f"  output had advanced before {outcome.faults_in_flow} of them",
        f"  {len(outcome.exits)} unplanned or unclean exits",
    ]
    for ended in outcome.exits:
        lines.append(f"    {ended.time} {ended.instance} {ended.how}, status {ended.status}")
        lines += [f"      | {line}" for line in ended.log]
    for finder, violations in outcome.violations.items():
        for kind, count in violations.counts.items():
            lines.append(f"  {finder}: {count:,} {kind}")
            lines += [f"    {example}" for example in violations.examples[kind]]
    return "\n".join(lines)


def run(setups: list[Setup], brokers: int, lakekey: Path, out: Path) -> list[Outcome]:
    outcomes = []
    with contextlib.ExitStack() as stack:
        cluster = Cluster.start(out / "kafka", brokers=brokers)
        stack.callback(cluster.stop)
        registry = stack.enter_context(product.sample_registry(lakekey))
        for setup in setups:
            folder = out / setup.name
            folder.mkdir(exist_ok=True)
            for old in [*folder.glob("*.log"), *folder.glob("result.json")]:
                old.unlink()
            outcome = Trial(setup, cluster, registry, folder).run()
            (folder / "result.json").write_text(json.dumps(outcome, default=vars, indent=1) + "\n")
            print(describe(outcome), flush=True)
            outcomes.append(outcome)
    return outcomes


def main() -> bool:
    args = parse()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if os.environ.get("LAKEKEY_BIN"):
        lakekey = product.binary()
    else:
        profile = "release" if args.release else "dev"
        lakekey = product.cargo_build(profile, "--bin=lakekey") / "lakekey"
    print(f"Seed {args.seed}, {lakekey}, logs in {args.out}", flush=True)

    if args.self_test:
        print("The late commit must pass, and the early one must fail", flush=True)
        late, early = run(self_test_setups(args.seed), 1, lakekey, args.out)
        readers = [early.violations[f"{name} reader"] for name in ("live", "fresh")]
        works = late.passed and all(found.counts["lost"] for found in readers)
        print("The harness", "tells" if works else "CANNOT tell", "an early commit from a late one")
        return works
    faults = plan.draw(args.seed, args.faults)
    setups = [
        Setup(
            guarantee,
            [str(lakekey)],
            guarantee,
            args.records,
            args.instances,
            faults,
            args.protocol,
        )
        for guarantee in ([args.guarantee] if args.guarantee else _GUARANTEES)
    ]
    return all(outcome.passed for outcome in run(setups, 3, lakekey, args.out))


if __name__ == "__main__":
    try:
        sys.exit(0 if main() else 1)
    except (ToolError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
