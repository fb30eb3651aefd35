"""Gives pairs of schemas to Java's Avro and to lakekey, and fails if a result differs."""

import argparse
import subprocess
import sys
from pathlib import Path
from random import Random

from tools.cargo import ignored_test_passes
from tools.kafka.maven import ToolError, class_path, require
from tools.product import target_dir
from tools.resolution.cases import Case

_HERE = Path(__file__).parent
_REPLAY_TEST = "avro::resolution::tests::a_file_of_answered_cases_agrees"
_RECORDS_IN_A_CASE = 5


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/dev resolution", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cases", type=int, default=10_000, help="pairs of schemas")
    args = parser.parse_args()
    cases = (Case(Random(f"{args.seed}/{number}")) for number in range(args.cases))
    questions = "\n".join(case.to_json(_RECORDS_IN_A_CASE) for case in cases)
    answers = target_dir() / f"resolution/seed-{args.seed}.jsonl"
    answers.parent.mkdir(parents=True, exist_ok=True)
    java = [require("java", "to run Avro"), "-cp", class_path(_HERE / "pom.xml")]
    with answers.open("wb") as out:
        command = [*java, str(_HERE / "Resolve.java")]
        subprocess.run(command, input=questions.encode(), stdout=out, check=True)
    print(f"Seed {args.seed}: {answers}", flush=True)
    variables = {"LAKEKEY_VECTORS": str(answers)}
    return 0 if ignored_test_passes("lakekey-core", _REPLAY_TEST, variables) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (ToolError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
