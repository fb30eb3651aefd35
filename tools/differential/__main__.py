"""Gives random cases to a released Hudi and to lakekey, and fails if any answer differs."""

import argparse
import contextlib
import itertools
import json
import subprocess
import sys
import threading
import time
from pathlib import Path
from random import Random
from typing import IO

from tools.cargo import ignored_test_passes
from tools.differential import flink_cases, jars, json_cases, streamer_files
from tools.differential.cases import Case
from tools.differential.times import Zones
from tools.kafka.maven import ToolError

ROOT = Path(__file__).parents[2]
REPLAY_TEST = "hudi::tests::vectors::a_file_of_answered_cases_agrees"
OTHER_TESTS = {
    "streamer": "hudi::tests::streamer::a_file_of_answered_properties_agrees",
    "json": "enrich::tests::json_vectors::a_file_of_answered_cases_agrees",
}


def ask_hudi(release: str, args: argparse.Namespace, answers: Path) -> None:
    """Writes cases until Hudi has answered `args.records` records. Refused cases do not count."""
    command = jars.driver_command(release, args.writer)
    zones = None if args.writer == "json" else Zones(command)
    records, per_case = args.records, args.per_case

    def draw(name: str) -> dict[str, object]:
        if args.writer == "flink":
            return flink_cases.case(Random(name), name, args.operation, per_case)
        if zones is None:
            return json_cases.case(Random(name), name, release, per_case)
        case = Case(Random(name), zones)
        if args.writer == "avro":
            return case.to_json(name, release, per_case)
        case.through_spark(args.operation)
        return case.to_json(name, release, per_case) | {"writer": "spark"}

    def ask(questions: IO[bytes]) -> None:
        with contextlib.suppress(BrokenPipeError), questions:
            for number in itertools.count():
                case = draw(f"{label(release, args)}/seed-{args.seed}/case-{number}")
                # Two-digit years depend on the clock.
                case["now_ms"] = int(time.time()) * 1000
                questions.write(json.dumps(case).encode() + b"\n")

    driver = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    asker = threading.Thread(target=ask, args=[driver.stdin])
    asker.start()
    try:
        with answers.open("wb") as out:
            for line in driver.stdout or []:
                out.write(line)
                records -= per_case if b'"record_key"' in line else 0
                if records <= 0:
                    return
        raise ToolError(f"the Java driver for Hudi {release} ended early")
    finally:
        driver.kill()
        driver.wait()
        asker.join()


def label(release: str, args: argparse.Namespace) -> str:
    by_writer = {"avro": release, "streamer": f"{release}-streamer", "json": f"{release}-json"}
    return by_writer.get(args.writer, f"{release}-{args.writer}-{args.operation}")


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/dev differential", description=__doc__)
    parser.add_argument("release", choices=[*jars.SERVED["flink"], *jars.RELEASES, "all"])
    parser.add_argument(
        "--writer",
        choices=list(jars.SERVED),
        default="avro",
        help="for streamer, the records are properties files; json asks Hudi's JSON converter",
    )
    parser.add_argument(
        "--operation", choices=["upsert", "bulk_insert"], default="upsert", help="of Spark or Flink"
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--records", type=int, default=10_000, help="per release")
    parser.add_argument("--per-case", type=int, default=25, help="records per set of options")
    args = parser.parse_args()
    if min(args.records, args.per_case) < 1:
        parser.error("--records and --per-case must be at least 1")
    served = jars.SERVED[args.writer]
    if args.release not in [*served, "all"]:
        parser.error(f"the releases for --writer {args.writer} are {', '.join(served)}")
    folder = ROOT / "target/differential"
    folder.mkdir(parents=True, exist_ok=True)
    failed = []
    for release in served if args.release == "all" else [args.release]:
        answers = folder / f"{label(release, args)}-seed-{args.seed}.jsonl"
        print(
            f"Hudi {label(release, args)}, seed {args.seed}: {answers.relative_to(ROOT)}",
            flush=True,
        )
        if args.writer == "streamer":
            streamer_files.ask_hudi(release, args.seed, args.records, answers)
        else:
            ask_hudi(release, args, answers)
        test = OTHER_TESTS.get(args.writer, REPLAY_TEST)
        if not ignored_test_passes("lakekey-core", test, {"LAKEKEY_VECTORS": str(answers)}):
            failed.append(release)
    if failed:
        print(f"error: the check failed for Hudi {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (ToolError, subprocess.CalledProcessError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
