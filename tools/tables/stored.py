"""Compares `audit --table` with what Spark reads, in tables with a history."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import Any

from tools import product
from tools.kafka.topics import unique
from tools.tables import logs, snapshot
from tools.tables.events import Record
from tools.tables.plan import WRITE
from tools.tables.table import Table, WriterError
from tools.tables.trial import Stage

_MARCH_1 = 1_772_323_200_000
_COLUMNS = "id long, country string, created_at long, version long"
_BASE = {"hoodie.table.name": "orders", f"{WRITE}.precombine.field": "version"}
_BY_DAY = {
    name: str(value)
    for name, value in product.hudi_options(
        "id", timezone="Asia/Kolkata", output_dateformat="yyyyMMdd"
    ).items()
}
_CLUSTERING = {"hoodie.clustering.inline": "true", "hoodie.clustering.inline.max.commits": "1"}
_ARCHIVING = {
    "hoodie.keep.min.commits": "3",
    "hoodie.keep.max.commits": "4",
    "hoodie.cleaner.commits.retained": "1",
    "hoodie.metadata.enable": "false",
}
# These options make a write fail after its files are in place.
_VETO = {
    "hoodie.precommit.validators": "org.apache.hudi.client.validator"
    ".SqlQuerySingleResultPreCommitValidator",
    "hoodie.precommit.validators.single.value.sql.queries": "select count(*) from <TABLE_NAME>#-1",
}


def _orders(numbers: range, version: int, country: str = "IN") -> list[Record]:
    common = {"country": country, "version": version}
    return [{"id": n, "created_at": _MARCH_1 + n * 900_000} | common for n in numbers]


def _audit(
    stage: Stage, table: Table, options: Mapping[str, str], writer: str = "spark"
) -> dict[str, Any]:
    hudi: dict[str, object] = {"version": stage.release, "jvm_timezone": "UTC", "writer": writer}
    config: product.Config = {
        "hudi": hudi | {"table": str(table.folder)},
        "hudi.options": dict(options),
    }
    return dict(json.loads(stage.lakekey(config, "audit", "--table", "--json")))


def _compare(step: str, report: dict[str, Any], table: Table, **expected: int) -> list[str]:
    """Compares the audit's report with Spark's snapshot."""
    stored = table.select("_hoodie_record_key", "_hoodie_partition_path")
    paths_of_key = Counter(key for key, _ in set(stored))
    by_spark = {
        "rows": len(stored),
        "duplicate_keys": sum(count > 1 for count in Counter(stored).values()),
        "key_mismatches": 0,
        "path_mismatches": 0,
        "keys_in_several_paths": sum(count > 1 for count in paths_of_key.values()),
        "largest_paths": dict(Counter(path for _, path in stored)),
    }
    found = report | {"largest_paths": {p["path"]: p["records"] for p in report["largest_paths"]}}
    return [
        f"{step}: {name} is {found[name]}, not {value}"
        for name, value in (by_spark | expected).items()
        if found[name] != value
    ]


def history(stage: Stage) -> list[str]:
    table, found = stage.table(_BASE | _BY_DAY), []

    def compare(step: str, **expected: int) -> None:
        found.extend(_compare(step, _audit(stage, table, _BY_DAY), table, **expected))

    table.write(_orders(range(200), 1), _COLUMNS)
    table.write(_orders(range(150, 220), 2) + _orders(range(5), 2, "DE"), _COLUMNS)
    table.write(_orders(range(20, 30), 3), _COLUMNS, {f"{WRITE}.operation": "delete"})
    compare("after updates and deletes", rows=215, keys_in_several_paths=5)
    table.write(_orders(range(220, 230), 4), _COLUMNS, _CLUSTERING)
    if not any(table.folder.rglob("*.replacecommit")):
        found.append("nothing was clustered")
    compare("after clustering", rows=225)
    files = set(table.folder.glob("IN/**/*.parquet"))
    try:
        table.write(_orders(range(200, 260), 5), _COLUMNS, _VETO)
    except WriterError:
        if files == set(table.folder.glob("IN/**/*.parquet")):
            found.append("the failed commit left no file")
    compare("after a failed commit", rows=225)
    table.write(_orders(range(230, 235), 6), _COLUMNS)
    compare("after its rollback", rows=230)
    cause = _audit(stage, table, _BY_DAY | {"hoodie.keygen.timebased.timezone": "UTC"})[
        "likely_cause"
    ]
    if not cause or cause["settings"] != ["hoodie.keygen.timebased.timezone=Asia/Kolkata"]:
        found.append(f"a wrong zone is put down to {cause}")
    return found


def archive(stage: Stage) -> list[str]:
    table = stage.table(_BASE | _BY_DAY | _ARCHIVING)
    for number in range(6):
        table.write(_orders(range(10), 1, f"C{number}"), _COLUMNS)
    commits = [f for f in table.folder.rglob("*.commit") if re.match(r"\d", f.name)]
    found = ["no commit was archived"] if len(commits) >= 6 else []
    return found + _compare("with archived commits", _audit(stage, table, _BY_DAY), table, rows=60)


def merge_on_read(stage: Stage, history: logs.History) -> list[str]:
    found = []
    for step, table in history(stage.spark, stage.release, stage.folder / unique("table")):
        rows = table.select("id", "country")
        found += [f"{step}: {why}" for why in snapshot.differences(table.folder, rows)]
    return found


def global_index(stage: Stage) -> list[str]:
    options = _BY_DAY | {
        "hoodie.index.type": "GLOBAL_SIMPLE",
        "hoodie.simple.index.update.partition.path": "false",
    }
    table = stage.table(_BASE | options)
    table.write(_orders(range(100), 1), _COLUMNS)
    table.write(_orders(range(7), 2, "DE"), _COLUMNS)
    return _compare("with moved rows", _audit(stage, table, options), table, kept_in_first_path=7)


def column_types(stage: Stage) -> list[str]:
    columns = (
        "small decimal(7,2), large decimal(30,4), day date, at timestamp, flag boolean,"
        " ratio double, number int, inner struct<name:string>, version long"
    )
    rows: list[Record] = [
        {
            "small": Decimal(n - 5) / 4,
            "large": Decimal(n) * 10**20,
            "day": date(2026, 3, 1 + n % 2),
            "at": datetime(2026, 3, 1, tzinfo=UTC) + timedelta(milliseconds=1001 * n),
            "flag": n % 2 == 0,
            "ratio": n / 3,
            "number": n if n % 3 else None,
            "inner": {"name": f"é{n}" if n % 4 else None},
            "version": 1,
        }
        for n in range(12)
    ]
    found = []
    for operation in ("upsert", "bulk_insert"):
        options = {
            f"{WRITE}.operation": operation,
            f"{WRITE}.recordkey.field": "small,large,at,flag,ratio,number,inner.name",
            f"{WRITE}.partitionpath.field": "day",
            f"{WRITE}.hive_style_partitioning": "true",
        }
        table = stage.table(_BASE | options)
        table.write(rows, columns)
        found += _compare(operation, _audit(stage, table, options), table, rows=12)
    return found


TRIALS: dict[str, Callable[[Stage], list[str]]] = {
    "updates, deletes, clustering and a failed commit": history,
    "an archived timeline": archive,
    "a global index": global_index,
    "keys of many types": column_types,
    **{
        f"merge-on-read, {name}": partial(merge_on_read, history=history)
        for name, history in logs.HISTORIES.items()
    },
}
