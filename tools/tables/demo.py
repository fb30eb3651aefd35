"""Compares the table that `lakekey demo` draws with the one Hudi writes from the same events."""

import io
import json
import re
import subprocess
import sys
from collections import defaultdict
from typing import Any

import fastavro

from examples import hudi_files
from tools import product
from tools.kafka.topics import Topics
from tools.tables.events import Event
from tools.tables.plan import WRITE
from tools.tables.table import Table, WriterError
from tools.tables.trial import Stage

_EVENTS = 2_000
_SCHEMA = json.loads((product.ROOT / "src/demo/order.avsc").read_text())
_OPTIONS = {"hoodie.table.name": "orders", f"{WRITE}.precombine.field": "updated_at"} | {
    name: str(value) for name, value in product.hudi_options("id").items()
}

# Maps each day to its numbers of rows and folders.
Picture = dict[str, tuple[int, int]]


def _run() -> tuple[str, list[bytes], list[bytes]]:
    """Runs the demo, and returns its report and the input and output values that it covers."""
    command = [str(product.binary()), "demo", "--follow"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            report = ""
            while demo.stdout and (line := demo.stdout.readline()):
                if line.startswith("  Kafka "):
                    break
                report += line
            topics = Topics(line.split()[1])
            kept, sent = (
                [(m.timestamp()[1], m.value() or b"") for m in topics.read(topic)]
                for topic in ("orders.keyed", "orders")
            )
        finally:
            demo.terminate()
    # Ignore the events that were sent after the report.
    end = sorted(sent)[_EVENTS - 1][0]
    reported = [value for at, value in sent if at <= end]
    resumed = min((at for at, _ in sent if at > end), default=sys.maxsize)
    return report, reported, [value for at, value in kept if at < resumed]


def _decode(value: bytes) -> Event | None:
    try:
        row: Any = fastavro.schemaless_reader(io.BytesIO(value[5:]), _SCHEMA, None)
    except (EOFError, IndexError, ValueError):
        return None
    return Event(row, _SCHEMA, 0, 0, None) if value[0] == 0 else None


def _drawn(report: str, side: slice) -> Picture:
    lines = [line for line in report.splitlines() if line.startswith("  */")]
    cells = {line[4:14]: re.match(r"([\d,]+) rows? in (\d+)", line[side]) for line in lines}
    return {day: (int(m[1].replace(",", "")), int(m[2])) for day, m in cells.items() if m}


def _stored(table: Table) -> Picture:
    days = defaultdict(list)
    for row in hudi_files.rows(table.folder, hudi_files.current(table.folder)):
        days[row.path.split("/", 1)[1]].append(row.path)
    return {day: (len(paths), len(set(paths))) for day, paths in days.items()}


def violations(stage: Stage) -> list[str]:
    report, sent, kept = _run()
    readable = [event for event in map(_decode, sent) if event]
    writable = [event for event in readable if event.row["id"] is not None]
    found = []
    if f"fails until {len(sent) - len(writable)} events are removed" not in report:
        found.append(f"{len(sent) - len(writable)} events are unreadable or have no key")
    try:
        stage.table(_OPTIONS).commit(readable)
        found.append("Hudi took the events that have no key")
    except WriterError as error:
        found += [] if "recordKey" in str(error) else [str(error)]
    through = [event for event in map(_decode, kept) if event]
    for name, events, side in [
        ("without", writable, slice(16, 52)),
        ("with", through, slice(52, None)),
    ]:
        table = stage.table(_OPTIONS)
        table.commit(events)
        if (drawn := _drawn(report, side)) != (stored := _stored(table)):
            found.append(f"{name} lakekey, the demo draws {drawn}, and Hudi stores {stored}")
    return found
