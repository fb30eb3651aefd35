"""Whole commands at one size and at ten times it, to show that none grows faster than its job."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from confluent_kafka import Producer

from tools import product
from tools.bench import fleet
from tools.bench.contenders import CONTENDERS, lakekey_config
from tools.bench.lab import Batch, Lab, Setup, say
from tools.bench.process import watch
from tools.bench.results import Run
from tools.kafka.maven import ToolError

# Each case's title and larger size. The last two are measured beside Spark, in lake.py.
CASES = {
    "replay": ("Replay, letters of distinct keys", 1_000_000),
    "replay-hot": ("Replay, letters of 90 keys", 1_000_000),
    "schemas": ("Schemas of 2,000 columns", 1_200),
    "json": ("JSON records", 1_500_000),
    "folder": ("Tables in a folder, with 10,000 records each", 50),
    "logs": ("`audit --table`, rows with log files", 2_000_000),
    "repair": ("`repair`, rows of which a tenth are stale", 2_000_000),
}
_COLUMNS = 2_000


def measure(lab: Lab, share: float) -> Iterator[Run]:
    """`share` scales every size."""
    cases: dict[str, Callable[[Lab, int], Run]] = {
        "replay": lambda lab, size: _replay(lab, size, {}),
        "replay-hot": lambda lab, size: _replay(lab, size, _HOT_KEYS),
        "schemas": _schemas,
        "json": _json,
        "folder": _folder,
    }
    for case, run in cases.items():
        for size in sizes(case, share):
            yield announced(replace(run(lab, size), experiment=f"growth-{case}"))


def sizes(case: str, share: float) -> list[int]:
    tenth = max(round(CASES[case][1] * share / 10), 1)
    return [tenth, 10 * tenth]


def announced(run: Run) -> Run:
    figures = f"{run.seconds:5.1f} s {run.cpu_seconds:5.1f} CPU s {run.peak_mib:5.0f} MiB"
    say(f"{run.experiment:18} {run.records:10,} {figures}")
    return run


def whole(command: list[str], log: Path, size: int) -> Run:
    """Measures a command from its start to its exit."""
    with watch(command, log) as process:
        process.finish()
    seconds, cpu = process.seconds, process.total_cpu
    return Run(
        "", "lakekey", size, 0, size / seconds, size / cpu, process.peak_mib, 0, seconds, cpu
    )


def lakekey(lab: Lab, config: product.Config, size: int, *arguments: str) -> Run:
    file = product.write_config(lab.scratch / "growth.toml", config)
    command = [str(lab.binaries / "lakekey"), *arguments, "-c", str(file)]
    return whole(command, lab.scratch / "growth.log", size)


def _require(lab: Lab, topic: str, size: int) -> None:
    if (found := lab.topics.size(topic)) != size:
        raise ToolError(f"{topic} has {found} records, and not {size}")


_HOT_KEYS: dict[str, object] = {
    "hoodie.datasource.write.recordkey.field": "tenant",
    "hoodie.index.type": "GLOBAL_SIMPLE",
}


def _replay(lab: Lab, size: int, options: dict[str, object]) -> Run:
    with lab.job(lab.backlog("bad-times", size), Setup(has_dead_letters=True)) as job:
        config = lakekey_config(lab, CONTENDERS["lakekey"], job)
        config["hudi.options"] |= options
        lakekey(lab, config, size, "run", "--until-end")
        config["mend.created_at"] = {"units": ["seconds"]}
        run = lakekey(lab, config, size, "dlq", "replay")
        # A letter is delivered, or written again as superseded.
        _require(lab, str(job.dead_letters), 2 * size - lab.topics.size(job.output.topic))
        return run


def _schemas(lab: Lab, size: int) -> Run:
    known = [("tenant", "string"), ("order_id", "int"), ("country", "string")]
    fields = [{"name": name, "type": kind} for name, kind in [*known, ("created_at", "long")]]
    # Tenant "t", order 1, "DE", 1 March 2026, and a null in each other column.
    datum = b"\x02t\x02\x04DE" + _long(1_772_323_200_000) + bytes(_COLUMNS)
    columns = [{"name": f"column_{n}", "type": ["null", "string"]} for n in range(_COLUMNS)]
    with lab.job(Batch("orders", size, ""), Setup()) as feeding:
        producer = Producer({"bootstrap.servers": lab.broker})
        for number in range(size):
            schema = {"type": "record", "name": f"Wide{number}", "fields": fields + columns}
            schema_id = product.register(lab.registry, f"wide-{number}", schema)
            producer.produce(feeding.output.topic, b"\0" + schema_id.to_bytes(4) + datum)
        producer.flush(60)
        return _drained(lab, feeding.output)


def _long(number: int) -> bytes:
    """A positive number in Avro's encoding."""
    groups = [2 * number >> shift & 0x7F for shift in range(0, number.bit_length() + 1, 7)]
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])


def _json(lab: Lab, size: int) -> Run:
    return _drained(lab, lab.backlog("json", size))


def _drained(lab: Lab, backlog: Batch) -> Run:
    with lab.job(backlog, Setup()) as job:
        config = lakekey_config(lab, CONTENDERS["lakekey"], job)
        run = lakekey(lab, config, backlog.records, "run", "--until-end")
        _require(lab, job.output.topic, backlog.records)
        return run


def _folder(lab: Lab, size: int) -> Run:
    return replace(fleet.all_busy(lab, lab.backlog("orders", 10_000), size), records=size)
