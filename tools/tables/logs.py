"""Merge-on-read tables whose log files hold every kind of block and of conflict."""

import random
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path

from pyspark.sql import SparkSession

from tools.tables.events import Record
from tools.tables.plan import WRITE
from tools.tables.table import Table, WriterError

# Each step's name, and the table after it. The last step leaves log files.
Steps = Iterator[tuple[str, Table]]
History = Callable[[SparkSession, str, Path], Steps]

_MODEL = "org.apache.hudi.common.model"
_OPTIONS = {
    "hoodie.table.name": "orders",
    f"{WRITE}.table.type": "MERGE_ON_READ",
    f"{WRITE}.recordkey.field": "id",
    f"{WRITE}.partitionpath.field": "country",
    f"{WRITE}.precombine.field": "version",
    f"{WRITE}.payload.class": f"{_MODEL}.DefaultHoodieRecordPayload",
    # Under this index every update goes to a log file, however small the table is.
    "hoodie.index.type": "BUCKET",
    "hoodie.bucket.index.num.buckets": "1",
    "hoodie.compact.inline": "false",
    "hoodie.metadata.enable": "false",
    # The default bloom filter takes 400 kB in every file.
    "hoodie.index.bloom.num_entries": "10",
}
_NOW = {"hoodie.compact.inline.max.delta.commits": "1"}
_ORDERING: dict[str, Callable[[int], object]] = {
    "long": int,
    "int": int,
    "double": lambda n: n / 4,
    "string": lambda n: f"v{n}",
    "decimal(20,2)": lambda n: Decimal(n) / 4,
    "timestamp": lambda n: datetime(2026, 3, 1, tzinfo=UTC) + timedelta(seconds=n),
}


class _Writer:
    """Writes seeded updates and deletes, many of which tie or lose by their ordering values."""

    def __init__(self, table: Table, kind: str = "long") -> None:
        self._table, self._kind = table, kind
        self._random = random.Random(1)
        self._commits = 0

    def commit(self, options: Mapping[str, str] | None = None, *, copies: int = 1) -> None:
        self._commits += 1
        rows = [self._row(number) for number in self._random.sample(range(40), 25)]
        columns = f"id long, country string, version {self._kind}, step int, note string"
        self._table.write(rows * copies, f"{columns}, _hoodie_is_deleted boolean", options)

    def _row(self, number: int) -> Record:
        return {
            "id": number,
            "country": "IN",
            "version": _ORDERING[self._kind](self._random.randint(1, 5)),
            "step": self._random.randint(1, 3),
            "note": f"commit {self._commits}" if self._random.random() < 0.7 else None,
            "_hoodie_is_deleted": self._commits > 1 and self._random.random() < 0.35,
        }


def conflicts(
    spark: SparkSession,
    release: str,
    folder: Path,
    options: Mapping[str, str] | None = None,
    kind: str = "long",
    since: str = "0",
) -> Steps:
    """`since` is the first release that can write such a table."""
    if release >= since:
        table = Table(spark, folder, _OPTIONS | dict(options or {}))
        writer = _Writer(table, kind)
        for _ in range(4):
            writer.commit()
        yield "after four commits", table


def services(spark: SparkSession, _release: str, folder: Path) -> Steps:
    table = Table(spark, folder, _OPTIONS)
    writer = _Writer(table)
    writer.commit()
    writer.commit()
    yield "before compaction", table
    writer.commit(_NOW | {"hoodie.compact.inline": "true"})
    yield "after compaction", table
    writer.commit({f"{WRITE}.operation": "delete"})
    yield "after deletes with no ordering value", table
    writer.commit()
    newest = max(folder.glob(".hoodie/**/*.deltacommit"), key=lambda file: file.name)
    newest.unlink()
    yield "with a commit that never completed", table
    writer.commit()
    yield "after its rollback", table
    writer.commit(_NOW | {"hoodie.compact.schedule.inline": "true"})
    writer.commit()
    if not any(folder.glob(".hoodie/**/*.compaction.requested")):
        raise WriterError("write", ValueError("no compaction is pending"))
    yield "with a pending compaction", table


def log_compaction(spark: SparkSession, _release: str, folder: Path) -> Steps:
    table = Table(spark, folder, _OPTIONS | {"hoodie.optimized.log.blocks.scan.enable": "true"})
    writer = _Writer(table)
    for _ in range(3):
        writer.commit()
    merges = {"hoodie.log.compaction.inline": "true", "hoodie.log.compaction.enable": "true"}
    writer.commit(merges | {"hoodie.log.compaction.blocks.threshold": "2"})
    writer.commit()
    if not any(folder.glob(".hoodie/**/*.logcompaction.requested")):
        raise WriterError("write", ValueError("no log compaction has run"))
    yield "after a log compaction", table


def duplicates(spark: SparkSession, _release: str, folder: Path) -> Steps:
    table = Table(spark, folder, _OPTIONS | {"hoodie.index.type": "SIMPLE"})
    writer = _Writer(table)
    writer.commit({f"{WRITE}.operation": "bulk_insert"}, copies=2)
    yield "with every key twice in one file", table
    writer.commit({"hoodie.parquet.small.file.limit": "0"})
    yield "after updates and deletes of such keys", table


def partial_updates(spark: SparkSession, release: str, folder: Path) -> Steps:
    if release < "1":
        return
    table = Table(spark, folder, _OPTIONS | {"hoodie.index.type": "SIMPLE"})
    rows: list[Record] = [
        {"id": n, "country": "IN", "version": 3, "step": 1, "note": "first"} for n in range(30)
    ]
    table.write(rows, "id long, country string, version long, step int, note string")
    spark.sql(f"create table updated using hudi location '{folder}'")
    settings = {"hoodie.parquet.small.file.limit": "0", "hoodie.metadata.enable": "false"}
    try:
        for name, value in settings.items():
            spark.conf.set(name, value)
        for column, value, every in [("note", "'merged'", 2), ("step", "9", 3)]:
            spark.sql(
                f"merge into updated t using (select id, 'IN' country, 1 + id % 5 version,"
                f" {value} {column} from range(0, 40, {every})) s on t.id = s.id"
                f" when matched then update set t.{column} = s.{column}, t.version = s.version"
            )
    finally:
        for name in settings:
            spark.conf.unset(name)
        spark.sql("drop table updated")
    yield "after two merges of one column each", table


def _with(options: Mapping[str, str], since: str = "0") -> History:
    return partial(conflicts, options=options, since=since)


HISTORIES: dict[str, History] = {
    **{f"{kind.split('(')[0]}-ordering": partial(conflicts, kind=kind) for kind in _ORDERING},
    "two-ordering-fields": _with({f"{WRITE}.precombine.field": "version,step"}, since="1.1"),
    "commit-time": _with({f"{WRITE}.payload.class": f"{_MODEL}.OverwriteWithLatestAvroPayload"}),
    "nulls-ignored": _with({f"{WRITE}.payload.class": f"{_MODEL}.PartialUpdateAvroPayload"}),
    "parquet-blocks": _with({"hoodie.logfile.data.block.format": "parquet"}),
    "log-files-only": _with({"hoodie.index.type": "INMEMORY"}),
    "no-meta-fields": _with(
        {"hoodie.populate.meta.fields": "false", "hoodie.index.type": "SIMPLE"}
    ),
    "services": services,
    "log-compaction": log_compaction,
    "duplicates": duplicates,
    "partial-updates": partial_updates,
}
