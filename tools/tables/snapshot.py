"""Compares the rows that `audit --table` counts with those of Spark's snapshot query."""

import json
import os
import subprocess
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from pathlib import Path

from tools import product
from tools.tables.table import Table, WriterError


def violations(tables: Iterable[Table]) -> Iterator[str]:
    """Passes over the tables that a trial has made unreadable for Spark."""
    for table in tables:
        try:
            rows = table.select("_hoodie_record_key", "_hoodie_partition_path")
        except WriterError:
            continue
        yield from (f"{table.folder.name}: {why}" for why in differences(table.folder, rows))


def differences(table: Path, rows: Sequence[Hashable], *, has_keys: bool = True) -> list[str]:
    """`rows` are Spark's. With `has_keys`, two are equal if they share a key and a folder."""
    config = table.with_suffix(".audit.toml")
    drafted = _lakekey("init", "--table", table)
    release = f'version = "{os.environ["HUDI_VERSION"]}"'
    lines = drafted.stdout.splitlines()
    config.write_text("\n".join(release if n.startswith("version =") else n for n in lines))
    audited = _lakekey("audit", "--table", "--json", "-c", config)
    if drafted.returncode != 0 or not audited.stdout:
        return [f"the audit failed: {drafted.stderr}{audited.stderr}"]
    report = json.loads(audited.stdout)
    expected: dict[str, object] = {"rows": len(rows), "damaged_files": [], "unsupported_files": []}
    if has_keys:
        expected["duplicate_keys"] = sum(count > 1 for count in Counter(rows).values())
    return [
        f"the audit's {name} is {report[name]}, not {value}"
        for name, value in expected.items()
        if report[name] != value
    ]


def _lakekey(*arguments: object) -> subprocess.CompletedProcess[str]:
    line = [str(word) for word in (product.binary(), *arguments)]
    return subprocess.run(line, capture_output=True, text=True, timeout=300, check=False)
