"""The measurements. A run counts only once every record it wrote has been checked."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tools.bench import comparison
from tools.bench.contenders import CONTENDERS, command
from tools.bench.lab import PARTITIONS, Batch, Job, Lab, Setup, say
from tools.bench.process import watch
from tools.bench.results import Latency, Run
from tools.kafka.maven import ToolError
from tools.kafka.topics import wait_for
from tools.spark.launch import run_module

STEADY_RATE = 20_000
_WARM_UP_SECONDS = 3


class Entry(NamedTuple):
    experiment: str
    contender: str
    backlog: Batch
    setup: Setup = Setup()


def alternate(lab: Lab, entries: Sequence[Entry], rounds: int) -> Iterator[Run]:
    """Runs each entry once a round, in reverse every other round so that drift favours none."""
    for number in range(rounds):
        for experiment, name, backlog, setup in entries[:: -1 if number % 2 else 1]:
            with lab.job(backlog, setup) as job:
                run = drain(lab, experiment, name, job)
            say(
                f"{experiment} {number + 1}/{rounds} {name:14} {run.per_second:9,.0f}/s"
                f" {run.per_cpu_second:9,.0f}/CPU s {run.peak_mib:5.0f} MiB {run.seconds:5.1f} s"
                f" ({run.startup_seconds:.1f} s to start)"
            )
            yield run


def in_turns(lab: Lab, entries: Sequence[Entry], rounds: int, turns: int) -> Iterator[Run]:
    """Pools several alternating turns into each round, for a target that every round must meet.

    A machine's speed varies within seconds, so two single runs are seldom comparable.
    """
    _warm_up(lab, entries)
    for _ in range(rounds):
        runs = list(alternate(lab, entries, turns))
        for entry in entries:
            yield Run.pooled([run for run in runs if run.contender == entry.contender])


def beside_baseline(lab: Lab, backlog: Batch, rounds: int) -> Iterator[Run]:
    """Runs the baseline and the present build back to back, under each guarantee."""
    names = [name for pair in comparison.PAIRS.values() for name in pair]
    entries = [Entry(comparison.EXPERIMENT, name, backlog) for name in names]
    _warm_up(lab, entries)
    yield from alternate(lab, entries, rounds)


def _warm_up(lab: Lab, entries: Sequence[Entry]) -> None:
    """Warms the broker up, so that its cold start does not penalise the first contender."""
    list(alternate(lab, [entry._replace(experiment="warm-up") for entry in entries], 1))


def drain(lab: Lab, experiment: str, name: str, job: Job) -> Run:
    with watch(command(lab, CONTENDERS[name], job), lab.scratch / f"{name}.log") as process:
        process.finish()
    backlog, written = job.source, _verify(lab, name, job)
    first, last = written["first_append_ms"] / 1000, written["last_append_ms"] / 1000
    return Run(
        experiment=experiment,
        contender=name,
        records=backlog.records,
        record_bytes=round(written["value_bytes"] / backlog.records, 1),
        per_second=round(backlog.records / max(last - first, 0.001)),
        per_cpu_second=round(backlog.records / (process.total_cpu - process.cpu_at(first))),
        peak_mib=round(process.peak_mib, 1),
        startup_seconds=round(first - process.started, 2),
        seconds=round(process.seconds, 2),
        cpu_seconds=round(process.total_cpu, 2),
        longest_pause_seconds=written["longest_pause_ms"] / 1000,
    )


def steady(lab: Lab, name: str, seconds: int) -> Latency:
    """Feeds a running contender at a steady rate. lakekey is then watched while idle."""
    records = STEADY_RATE * (seconds + _WARM_UP_SECONDS)
    idle = None
    with (
        lab.job(Batch("orders", records, ""), Setup()) as feeding,
        lab.job(feeding.output, Setup()) as job,
    ):
        source, output = job.source, job.output
        line = command(lab, CONTENDERS[name], job, follow=True)
        with watch(line, lab.scratch / f"{name}.log") as process:
            wait_for(f"{name} to join its group", lambda: lab.topics.has_assigned(output.topic))
            feed = lab.records("load", source, f"--rate={STEADY_RATE}")
            if CONTENDERS[name].program == "lakekey":
                wait_for(
                    f"{name} to commit the last record",
                    lambda: lab.topics.committed(output.topic, source.topic, PARTITIONS) == records,
                )
                before = process.cpu()
                time.sleep(seconds)
                idle = round(100 * (process.cpu() - before) / seconds, 3)
                process.child.terminate()
            process.finish()
        _verify(lab, name, job)
        warm_up = f"--warm-up={STEADY_RATE * _WARM_UP_SECONDS}"
        delays = lab.records("latency", output, f"--input={source.topic}", warm_up)
    result = Latency(name, round(records / feed["seconds"]), idle_core_percent=idle, **delays)
    say(f"latency {name}: p99 {result.p99_ms} ms")
    return result


def table_audit(lab: Lab, rows: int, rounds: int) -> list[Run]:
    arguments = [lab.binaries / "lakekey", lab.scratch, rows, rounds]
    if run_module("1.1.1", "tools.bench.stored", *map(str, arguments)) != 0:
        raise ToolError("the audit of a table, or Spark beside it, failed")
    return [Run(**run) for run in json.loads((lab.scratch / "table.json").read_text())]


def beside_spark(lab: Lab, part: str, sizes: Sequence[int]) -> list[Run]:
    os.environ["LAKEKEY_BIN"] = str(lab.binaries / "lakekey")
    arguments = [part, lab.broker, lab.scratch, *sizes]
    if run_module("1.1.1", "tools.bench.lake", *map(str, arguments)) != 0:
        raise ToolError(f"the part of {part} that needs Spark failed")
    return [Run(**run) for run in json.loads((lab.scratch / "lake.json").read_text())]


def _verify(lab: Lab, name: str, job: Job) -> dict[str, Any]:
    flags = {"--enriched": CONTENDERS[name].enriches, "--keyed": CONTENDERS[name].is_keyed}
    flags[f"--dead-letters={job.dead_letters}"] = job.dead_letters is not None
    return lab.records("verify", job.output, *(flag for flag, is_set in flags.items() if is_set))
