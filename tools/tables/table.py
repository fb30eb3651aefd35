"""One Hudi table on local disk, written and read by Spark."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import fastavro
from pyspark.sql import DataFrame, SparkSession

from tools.spark.session import use_settings
from tools.tables.events import Event, Record

# These options only speed up writes to tiny local tables.
_QUICK = {
    "hoodie.embed.timeline.server": "false",
    "hoodie.upsert.shuffle.parallelism": "1",
    "hoodie.clean.automatic": "false",
}


class WriterError(Exception):
    """Hudi could not write the table, or could not read it."""

    def __init__(self, step: str, error: Exception) -> None:
        causes = re.findall(r"(?m)^(?:Caused by)?: (?:\w+\.)*(.*)$", str(error))
        super().__init__(f"the {step} failed: {(causes or [str(error)])[-1][:200]}")


class Table:
    def __init__(self, spark: SparkSession, folder: Path, options: Mapping[str, str]) -> None:
        self._spark, self.folder, self._options = spark, folder, _QUICK | dict(options)
        self._commits = itertools.count()
        # The reader schema for every event. If None, the one with the most columns so far is used.
        self.schema: Record | None = None
        self._widest: Record = {"fields": []}

    def use(self, options: Mapping[str, str]) -> None:
        self._options |= options

    def upsert(self, events: Iterable[Event]) -> None:
        """Makes one commit of each batch."""
        in_order = sorted(events, key=lambda event: event.batch)
        for _, batch in itertools.groupby(in_order, key=lambda event: event.batch):
            self.commit(list(batch))

    def commit(self, events: list[Event], options: Mapping[str, str] | None = None) -> None:
        if not events:
            return
        file = self.folder.with_suffix(f".{next(self._commits)}.avro")
        schemas = [self._widest, *(event.schema for event in events)]
        self._widest = max(schemas, key=lambda schema: len(schema["fields"]))
        with file.open("wb") as out:
            fastavro.writer(out, self.schema or self._widest, [event.row for event in events])
        self._save(lambda: self._spark.read.format("avro").load(str(file)), options)

    def write(
        self, rows: list[Record], columns: str, options: Mapping[str, str] | None = None
    ) -> None:
        """`columns` is in Spark's DDL, and `options` hold for this commit only."""
        self._save(lambda: self._spark.createDataFrame(rows, columns).coalesce(1), options)

    def write_frame(self, frame: DataFrame) -> None:
        self._save(lambda: frame, None)

    def _save(self, frame: Callable[[], DataFrame], options: Mapping[str, str] | None) -> None:
        use_settings(self._spark, self._options)
        try:
            writer = frame().write.format("hudi").options(**self._options | dict(options or {}))
            writer.mode("append").save(str(self.folder))
        except Exception as error:
            raise WriterError("write", error) from error

    def select(self, *columns: str, query: str = "snapshot") -> list[tuple[Any, ...]]:
        use_settings(self._spark, self._options)
        try:
            reader = self._spark.read.format("hudi").option("hoodie.datasource.query.type", query)
            frame = reader.load(str(self.folder))
            return [tuple(row) for row in frame.selectExpr(*columns).collect()]
        except Exception as error:
            raise WriterError("read", error) from error

    def rows(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for row, status in self.select("id", "status"):
            found[str(row)].append(status)
        return dict(found)

    def misplaced_rows(self) -> list[str]:
        """Lists the rows of a keyed-row table that are not stored under their own key and path."""
        stored = ["_hoodie_record_key", "_hoodie_partition_path"]
        rows = self.select(*stored, "lake_key", "lake_path")
        # Spark reads the default partition's name as null.
        null = "__HIVE_DEFAULT_PARTITION__"
        return [
            f"the row of {(key, path)} is stored as {tuple(found)}"
            for *found, key, path in rows
            if found != [key, null if path is None else path]
        ]
