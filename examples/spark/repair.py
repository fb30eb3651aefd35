"""Applies the plan of `lakekey repair --out` to a Hudi table, in place of the table's writer.

spark-submit repair.py --table PATH --config writer.properties --plan plan.jsonl [NAME=VALUE ...]

The writer must be stopped from before the plan is made until this has finished. The plan holds
every row that it writes, so after a failure it can be applied again.
"""

import argparse
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import StructType

_WRITE = "hoodie.datasource.write"
_PLACE = ["_hoodie_record_key", "_hoodie_partition_path"]
_META = [*_PLACE, "_hoodie_commit_time", "_hoodie_commit_seqno", "_hoodie_file_name"]
_COMPLETED = re.compile(r"(\d+)(_\d+)?\.(commit|deltacommit|replacecommit)")
_SERVICES = re.compile(rb"COMPACT|CLUSTER")
_COMPACT_NOW = {"hoodie.compact.inline": "true", "hoodie.compact.inline.max.delta.commits": "1"}


class Repair:
    def __init__(self, spark: SparkSession, table: str, options: Mapping[str, str]) -> None:
        self._spark, self._table, self._options = spark, table, dict(options)

    def apply(self, plan_file: str) -> str:
        """Returns a summary."""
        lines = self._spark.read.text(plan_file)
        columns = "action string, record_key string, partition_path string, row string"
        steps = lines.select(sql.from_json("value", columns).alias("step")).select("step.*")
        header = json.loads(lines.where(sql.col("value").startswith('{"plan"')).head()["value"])
        self._refuse_if_written_since(header["last_write"] or "0", header["plan"])
        # Hudi keeps an option that starts with an underscore in the commit's metadata.
        self._options["_lakekey.repair"] = header["plan"]

        # The rows are parsed before the first delete, so that a bad plan changes nothing.
        upserts = self._parse(steps.where("action = 'upsert'")).localCheckpoint()
        places = steps.where("action = 'delete'").select("record_key", "partition_path")
        places = places.toDF(*_PLACE).distinct().localCheckpoint()
        doomed = self._rows_at(places).localCheckpoint()
        deleted = left = doomed.count()
        before = left + 1
        # One delete may remove only the first of two rows in a file.
        while 0 < left < before:
            # A global index would look for a key in one folder only. A log's delete would hide
            # only the first of two rows, and would outrank the row that is written next.
            extra = {"hoodie.index.type": "SIMPLE"} if header["has_global_index"] else {}
            is_merged = self._options.get(f"{_WRITE}.table.type") == "MERGE_ON_READ"
            extra |= _COMPACT_NOW if is_merged and header["rewrites_rows"] else {}
            self._write(doomed.drop(*_META), "delete", extra)
            doomed = self._rows_at(places).localCheckpoint()
            before, left = left, doomed.count()
        if written := upserts.count():
            self._write(upserts, "upsert", {})
        if left:
            raise SystemExit(
                f"error: {left} rows were not deleted; are these the writer's options?"
            )
        return f"Deleted {deleted} rows, and wrote {written}."

    def _snapshot(self) -> DataFrame:
        return self._spark.read.format("hudi").load(self._table)

    def _rows_at(self, places: DataFrame) -> DataFrame:
        rows = self._snapshot()
        return rows.join(places, _PLACE, "left_semi").select(*(f"`{c}`" for c in rows.columns))

    def _parse(self, steps: DataFrame) -> DataFrame:
        schema = self._snapshot().drop(*_META).schema
        # The plan gives a local timestamp as one in UTC.
        zoned = StructType.fromJson(json.loads(schema.json().replace('_ntz"', '"')))
        row = sql.from_json("row", zoned, {"mode": "FAILFAST", "timeZone": "UTC"})
        rows = steps.select(row.alias("row")).select("row.*")
        return rows.select(*(rows[f.name].cast(f.dataType).alias(f.name) for f in schema))

    def _write(self, rows: DataFrame, operation: str, extra: Mapping[str, str]) -> None:
        options = self._options | {f"{_WRITE}.operation": operation} | dict(extra)
        rows.write.format("hudi").options(**options).mode("append").save(self._table)

    def _refuse_if_written_since(self, instant: str, plan: str) -> None:
        """A row that has changed since the plan was made must not be deleted or overwritten."""
        hadoop = self._spark._jvm.org.apache.hadoop
        pattern = hadoop.fs.Path(f"{self._table}/.hoodie/{{*,timeline/*}}")
        files = pattern.getFileSystem(self._spark._jsc.hadoopConfiguration())
        for status in files.globStatus(pattern):
            name = _COMPLETED.fullmatch(status.getPath().getName())
            if name and name[1] > instant:
                stream = files.open(status.getPath())
                commit = bytes(hadoop.io.IOUtils.readFullyToByteArray(stream))
                stream.close()
                if plan.encode() not in commit and not _SERVICES.search(commit):
                    raise SystemExit(
                        f"error: the table has a commit {name[1]} that is newer than the plan; "
                        "stop the writer, and make the plan again"
                    )


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", required=True, help="the table's base path")
    parser.add_argument("--config", required=True, type=Path, help="the writer's Hudi options")
    parser.add_argument("--plan", required=True, help="the file of `lakekey repair --out`")
    parser.add_argument("options", nargs="*", metavar="NAME=VALUE", help="further Hudi options")
    args = parser.parse_args(arguments)
    spark = SparkSession.builder.appName("lakekey-repair").getOrCreate()
    properties = spark._jvm.java.util.Properties()
    properties.load(spark._jvm.java.io.StringReader(args.config.read_text(encoding="utf-8")))
    options = dict(properties) | dict(option.split("=", 1) for option in args.options)
    for name in [name for name in options if name.startswith("spark.sql.")]:
        spark.conf.set(name, options.pop(name))
    print(Repair(spark, args.table, options).apply(args.plan))


if __name__ == "__main__":
    main()
