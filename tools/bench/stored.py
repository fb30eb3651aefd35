"""`audit --table` on a large table, beside Spark reading the same columns."""

import dataclasses
import json
import sys
import time
from pathlib import Path

from pyspark.sql import SparkSession

from tools import product
from tools.bench.lab import say
from tools.bench.process import watch
from tools.bench.results import Run
from tools.kafka.maven import ToolError
from tools.spark.session import start_spark

_OPTIONS = product.hudi_options("id", output_dateformat="yyyyMMdd")
_COLUMNS = ["_hoodie_record_key", "_hoodie_partition_path", "id", "country", "created_at"]


def _write(spark: SparkSession, table: Path, rows: int) -> None:
    """Writes a table with 120 partition paths, each in one file."""
    frame = spark.range(rows, numPartitions=4).selectExpr(
        "uuid() as id",
        f"concat('C', id * 12 div {rows}) as country",
        f"1772323200000 + id * 120 div {rows} % 10 * 86400000 + id % 86400000 as created_at",
        "id % 99991 as total_cents",
        "concat('customer', id % 100003, '@example.com') as email",
    )
    options = {
        "hoodie.table.name": "orders",
        "hoodie.datasource.write.operation": "bulk_insert",
        "hoodie.metadata.enable": "false",
    }
    frame.write.format("hudi").options(**_OPTIONS | options).save(str(table))


def _audit(lakekey: str, config: Path, rows: int) -> Run:
    log = config.with_suffix(".json")
    with watch(
        [lakekey, "audit", "--table", "--json", "--strict", "-c", str(config)], log
    ) as audit:
        audit.finish()
    if json.loads(log.read_text())["rows"] != rows:
        raise ToolError("the audit did not read every row")
    return _run("lakekey", rows, audit.seconds, audit.peak_mib)


def _read(spark: SparkSession, table: Path, rows: int) -> Run:
    """Times Spark reading the columns in a warm session, without processing the rows."""
    started = time.monotonic()
    frame = spark.read.format("hudi").load(str(table)).select(*_COLUMNS)
    frame.write.format("noop").mode("overwrite").save()
    return _run("spark", rows, time.monotonic() - started, 0)


def _run(contender: str, rows: int, seconds: float, peak_mib: float) -> Run:
    say(f"table {contender:8} {seconds:5.1f} s {peak_mib:5.0f} MiB")
    return Run("table", contender, rows, 0, round(rows / seconds), 0, peak_mib, 0, seconds, 0)


def main(lakekey: str, scratch: Path, rows: int, rounds: int) -> None:
    spark, table = start_spark(scratch, full_jit=True), scratch / "table"
    say(f"Writing a table of {rows:,} rows")
    _write(spark, table, rows)
    hudi: dict[str, object] = {"version": "1.1.1", "writer": "spark", "table": str(table)}
    config = product.write_config(scratch / "audit.toml", {"hudi": hudi, "hudi.options": _OPTIONS})
    _read(spark, table, rows)
    runs = []
    for _ in range(rounds):
        runs += [_audit(lakekey, config, rows), _read(spark, table, rows)]
    (scratch / "table.json").write_text(json.dumps([dataclasses.asdict(run) for run in runs]))
    spark.stop()


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
