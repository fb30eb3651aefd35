"""Measures lakekey beside what one would run instead, as whole processes on a real broker.

To load the backlogs once and measure many times, keep a broker running:

  broker=$(tools/dev kafka start --full-jit)
  tools/dev bench --broker "$broker" --parts orders --contenders copy-tuned lakekey

To compare the present build with another, and measure nothing else:

  tools/dev bench --baseline path/to/lakekey --parts baseline
"""

import argparse
import contextlib
import os
import platform
import re
import shlex
import signal
import sys
import tempfile
import time
from pathlib import Path

from tools import product
from tools.bench import cases, chart, core, experiments, fleet, growth, report, tracking
from tools.bench.contenders import CONTENDERS
from tools.bench.experiments import Entry
from tools.bench.lab import Lab, say
from tools.bench.results import Results
from tools.kafka.cluster import Cluster
from tools.kafka.maven import ToolError

_PARTS = [
    "orders",
    "wide",
    "date-string",
    "json",
    "guarantees",
    "scale",
    "latency",
    "networks",
    "bad-days",
    "fleet",
    "table",
    "tracking",
    "payoff",
    "growth",
    "core",
]
_SIDE_CONTENDERS = ["copy-stock", "copy-tuned", "plain-rust", "streams", "lakekey"]
_MAIN_CONTENDERS = ["copy-franz", *_SIDE_CONTENDERS, "lakekey-eos", "lakekey-keyed", "lakekey-2"]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tools/dev bench",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--parts", nargs="+", choices=[*_PARTS, "baseline"], help="default: all")
    add("--contenders", nargs="+", choices=list(CONTENDERS), help="default: a set for each part")
    for name, default, text in [
        ("rounds", 3, "runs of each contender on each backlog"),
        ("records", 3_000_000, "orders"),
        ("wide-records", 100_000, "records of 5 KB"),
        ("date-records", 750_000, "orders whose time is text"),
        ("json-records", 1_500_000, "orders in JSON"),
        ("guarantee-records", 2_000_000, "orders on which the two guarantees are compared"),
        ("guarantee-turns", 6, "alternating runs of each guarantee that are pooled into a round"),
        ("scale-records", 300_000, "the backlog that scale compares with ten times as much"),
        ("network-records", 200_000, "orders over each round trip"),
        ("network-rounds", 9, "runs over each round trip, which are too short for three to agree"),
        ("bad-day-records", 2_000_000, "orders on a bad day"),
        (
            "fleet-records",
            2_000_000,
            "orders for one busy pipeline; each of fifty gets a twentieth",
        ),
        ("table-rows", 10_000_000, "rows of the table that is audited"),
        ("tracked-keys", 10_000_000, "orders that are tracked, each with its own key"),
        ("payoff-rows", 2_000_000, "rows of the two tables whose upserts are timed"),
        ("growth-percent", 100, "scales the sizes of growth"),
        ("latency-seconds", 15, "how long the steady flow lasts, and the idle time after it"),
        ("baseline-rounds", 12, "runs of each build under each guarantee"),
        ("baseline-records", 600_000, "orders on which the two builds are compared"),
    ]:
        add(f"--{name}", type=positive, default=default, metavar="N", help=f"{text} ({default:,})")
    add("--baseline", type=Path, metavar="BINARY", help="another build of lakekey to compare with")
    add("--broker", metavar="ADDRESS", help="use this broker, and keep the backlogs on it")
    add("--debug", action="store_true", help="use debug builds, to try the benchmark itself")
    add("--no-build", action="store_true", help="use the binaries as they are")
    add("--out", type=Path, default=product.target_dir() / "benchmark", help="the results' folder")
    add("--render", type=Path, metavar="JSON", help="only redraw tables and chart from results")
    args = parser.parse_args()
    args.parts = args.parts or ([*_PARTS, "baseline"] if args.baseline else _PARTS)
    if args.baseline:
        args.baseline = args.baseline.absolute()
        if not (args.baseline.is_file() and os.access(args.baseline, os.X_OK)):
            parser.error(f"--baseline: {args.baseline} is not a program")
    elif "baseline" in args.parts or any(CONTENDERS[n].is_baseline for n in args.contenders or []):
        parser.error("measuring the baseline needs --baseline BINARY")
    return args


def setting(args: argparse.Namespace) -> dict[str, str]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return {
        "Command": shlex.join(["tools/dev", "bench", *sys.argv[1:]]),
        "Date": time.strftime("%Y-%m-%d"),
        "Machine": f"{len(os.sched_getaffinity(0))} cores of {processor}, {memory:.0f} GiB",
        "Build": "debug, so the figures mean nothing" if args.debug else "release",
    }


def measure(lab: Lab, args: argparse.Namespace, results: Results) -> None:
    for workload, records, usual in [
        ("orders", args.records, _MAIN_CONTENDERS),
        ("wide", args.wide_records, _SIDE_CONTENDERS),
        ("date-string", args.date_records, _SIDE_CONTENDERS),
        ("json", args.json_records, ["copy-tuned", "streams", "lakekey"]),
    ]:
        if workload in args.parts:
            backlog = lab.backlog(workload, records)
            entries = [Entry(workload, name, backlog) for name in args.contenders or usual]
            results.runs.extend(experiments.alternate(lab, entries, args.rounds))
    if "guarantees" in args.parts:
        backlog = lab.backlog("orders", args.guarantee_records)
        entries = [Entry("guarantees", name, backlog) for name in cases.GUARANTEES]
        results.runs.extend(experiments.in_turns(lab, entries, args.rounds, args.guarantee_turns))
    if "scale" in args.parts:
        entries = [
            Entry("base", "lakekey", lab.backlog("orders", args.scale_records)),
            Entry("tenfold", "lakekey", lab.backlog("orders", 10 * args.scale_records)),
            Entry("many-paths", "lakekey", lab.backlog("many-paths", args.scale_records)),
        ]
        results.runs.extend(experiments.alternate(lab, entries, args.rounds))
    if "networks" in args.parts:
        names = args.contenders or ["copy-tuned", "lakekey"]
        for entries in cases.networks(lab, args.network_records, names):
            results.runs.extend(experiments.alternate(lab, entries, args.network_rounds))
    if "bad-days" in args.parts:
        for entries in cases.bad_days(lab, args.bad_day_records):
            results.runs.extend(experiments.alternate(lab, entries, args.rounds))
    if "fleet" in args.parts:
        results.runs.extend(fleet.measure(lab, args.fleet_records, args.rounds))
    if "table" in args.parts:
        results.runs.extend(experiments.table_audit(lab, args.table_rows, args.rounds))
    if "tracking" in args.parts:
        results.runs.extend(tracking.measure(lab, args.tracked_keys, args.rounds))
    if "payoff" in args.parts:
        results.runs.extend(experiments.beside_spark(lab, "payoff", [args.payoff_rows]))
    if "growth" in args.parts:
        share = args.growth_percent / 100
        results.runs.extend(growth.measure(lab, share))
        results.runs.extend(experiments.beside_spark(lab, "growth", growth.sizes("logs", share)))
    if "core" in args.parts:
        results.core.extend(core.measure(lab.binaries))
    if "baseline" in args.parts:
        backlog = lab.backlog("orders", args.baseline_records)
        results.runs.extend(experiments.beside_baseline(lab, backlog, args.baseline_rounds))
    if "latency" in args.parts:
        for name in args.contenders or ["copy-tuned", "lakekey"]:
            results.latencies.append(experiments.steady(lab, name, args.latency_seconds))


def benchmark(args: argparse.Namespace, results: Results) -> None:
    binaries = product.target_dir() / ("debug" if args.debug else "release")
    if not args.no_build:
        names = ["records"] if args.parts == ["baseline"] else ["stock", "tuned", "records"]
        names += ["enrich"] if "core" in args.parts else []
        peers = [f"--example=bench-{name}" for name in names]
        product.cargo_build("dev" if args.debug else "release", "--bin=lakekey", *peers)
    if args.baseline:
        new, old = (path.stat().st_size / 2**20 for path in (binaries / "lakekey", args.baseline))
        results.setting["Binary"] = f"{new:.2f} MiB, and the baseline's {old:.2f} MiB"
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lakekey-bench-")))
        broker = args.broker
        if broker is None:
            say("Starting Kafka")
            cluster = Cluster.start(scratch / "kafka", full_jit=not args.debug)
            stack.callback(cluster.stop)
            broker = cluster.bootstrap()
        registry = stack.enter_context(product.sample_registry(binaries / "lakekey"))
        measure(Lab(broker, registry, binaries, scratch, args.baseline), args, results)


def publish(results: Results, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    results.save(folder / "results.json")
    tables = report.markdown(results)
    (folder / "results.md").write_text(tables)
    if picture := chart.svg(results):
        (folder / "chart.svg").write_text(picture)
    else:
        (folder / "chart.svg").unlink(missing_ok=True)
    print(tables, flush=True)
    say(f"Saved in {folder}")


def main() -> None:
    args = parse()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if args.render:
        publish(Results.load(args.render), args.out)
        return
    if sys.platform != "linux":
        raise ToolError("the benchmark reads /proc, so it needs Linux")
    results = Results(setting(args))
    try:
        benchmark(args, results)
    except BaseException:
        results.setting["Incomplete"] = "the benchmark stopped early"
        raise
    finally:
        # Keep the results so far, even if a later measurement has failed.
        if results.runs or results.latencies or results.core:
            publish(results, args.out)


if __name__ == "__main__":
    try:
        main()
    except (ToolError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
