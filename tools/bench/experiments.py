"""The measurements. A run counts only once every record it wrote has been checked."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from tools.bench import comparison
from tools.bench.contenders import CONTENDERS, command
from tools.bench.lab import PARTITIONS, Batch, Lab, say
from tools.bench.process import watch
from tools.bench.results import Latency, Run
from tools.kafka.topics import wait_for

STEADY_RATE = 20_000
_WARM_UP_SECONDS = 3

# An experiment's name, a contender's name and a backlog.
Entry = tuple[str, str, Batch]


def alternate(lab: Lab, entries: Sequence[Entry], rounds: int) -> Iterator[Run]:
    """Runs each entry once a round, in reverse every other round so that drift favours none."""
    for number in range(rounds):
        for experiment, name, backlog in entries[:: -1 if number % 2 else 1]:
            run = _drain(lab, experiment, name, backlog)
            say(
                f"{experiment} {number + 1}/{rounds} {name:14} {run.per_second:9,.0f}/s"
                f" {run.per_cpu_second:9,.0f}/CPU s {run.peak_mib:5.0f} MiB {run.seconds:5.1f} s"
            )
            yield run


def beside_baseline(lab: Lab, backlog: Batch, rounds: int) -> Iterator[Run]:
    """Runs the baseline and the present build back to back, under each guarantee."""
    names = [name for pair in comparison.PAIRS.values() for name in pair]
    # A cold broker would count against whichever build runs first.
    list(alternate(lab, [("warm-up", name, backlog) for name in names], 1))
    yield from alternate(lab, [(comparison.EXPERIMENT, name, backlog) for name in names], rounds)


def _drain(lab: Lab, experiment: str, name: str, backlog: Batch) -> Run:
    with lab.timed_topic(backlog.workload, backlog.records) as output:
        line = command(lab, CONTENDERS[name], backlog, output.topic)
        with watch(line, lab.scratch / f"{name}.log") as process:
            process.finish()
        written = _verify(lab, name, output)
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
    )


def steady(lab: Lab, name: str, seconds: int) -> Latency:
    """Feeds a running contender at a steady rate. lakekey is then watched while idle."""
    records = STEADY_RATE * (seconds + _WARM_UP_SECONDS)
    idle = None
    with lab.timed_topic("orders", records) as source, lab.timed_topic("orders", records) as output:
        line = command(lab, CONTENDERS[name], source, output.topic, follow=True)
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
        _verify(lab, name, output)
        warm_up = f"--warm-up={STEADY_RATE * _WARM_UP_SECONDS}"
        delays = lab.records("latency", output, f"--input={source.topic}", warm_up)
    result = Latency(name, round(records / feed["seconds"]), idle_core_percent=idle, **delays)
    say(f"latency {name}: p99 {result.p99_ms} ms")
    return result


def _verify(lab: Lab, name: str, output: Batch) -> dict[str, Any]:
    flags = {"--enriched": CONTENDERS[name].enriches, "--keyed": CONTENDERS[name].is_keyed}
    return lab.records("verify", output, *(flag for flag, is_set in flags.items() if is_set))
