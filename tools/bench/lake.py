"""What needs Spark as the writer: whether the hop pays, and how an audit and a repair grow."""

import dataclasses
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from tools import product
from tools.bench import growth
from tools.bench.lab import say
from tools.bench.results import Run
from tools.kafka.maven import ToolError
from tools.kafka.topics import Topics, unique
from tools.spark.session import read_properties, start_spark

_PATHS, _COMMITS, _MOVES = 400, 5, 1_000
_WRITE = "hoodie.datasource.write"
_TYPES = {"id": "long", "shop": "string", "version": "long", "note": "string"}
_OPTIONS = {
    "hoodie.table.name": "orders",
    f"{_WRITE}.recordkey.field": "id",
    f"{_WRITE}.partitionpath.field": "shop",
    f"{_WRITE}.precombine.field": "version",
}
_RECORD_INDEX = {
    "hoodie.index.type": "RECORD_INDEX",
    "hoodie.metadata.record.index.enable": "true",
    "hoodie.record.index.update.partition.path": "true",
}
_LOAD = {f"{_WRITE}.operation": "bulk_insert", "hoodie.bulkinsert.sort.mode": "GLOBAL_SORT"}


class _Pipeline:
    """A JSON topic of rows, and lakekey's settings for it."""

    def __init__(self, spark: SparkSession, topics: Topics, scratch: Path) -> None:
        self._spark, self._topics, name = spark, topics, unique("bench")
        self.name, self.file = name, scratch / f"{name}.toml"
        fields = [{"name": column, "type": kind} for column, kind in _TYPES.items()]
        schema = scratch / "row.avsc"
        schema.write_text(json.dumps({"type": "record", "name": "Row", "fields": fields}))
        self._input, self._output = (topics.create(f"{name}.{end}", 4) for end in ("in", "out"))
        self.config: product.Config = {
            "kafka": {"bootstrap.servers": topics.broker},
            "input": {"topics": [self._input], "group": name, "format": "json"},
            "hudi": {"version": "1.1.1", "writer": "spark", "jvm_timezone": "UTC"},
            "hudi.options": dict(_OPTIONS),
            "output": {"topic": self._output},
            "http": {"listen": "127.0.0.1:0"},
            "tracking": {"dir": str(scratch / name)},
        }
        self.config["input"]["schema"] = str(schema)

    def send(self, rows: DataFrame) -> None:
        records = rows.selectExpr("string(id) as key", "to_json(struct(*)) as value")
        records.write.save(format="kafka", topic=self._input, **self._brokers())

    def lakekey(self, *arguments: str) -> str:
        return product.run(product.write_config(self.file, self.config), *arguments)

    def enriched(self, rows: DataFrame) -> DataFrame:
        """The keyed rows that lakekey makes of these."""
        starts = json.dumps({self._output: self._topics.ends(self._output)})
        self.send(rows)
        self.lakekey("run", "--until-end")
        records = self._spark.read.load(
            format="kafka", subscribe=self._output, startingOffsets=starts, **self._brokers()
        )
        own = "lake_key string, lake_path string, lake_offset long, _hoodie_is_deleted boolean"
        columns = ", ".join([own, *(f"{name} {kind}" for name, kind in _TYPES.items())])
        row = sql.from_json(sql.col("value").cast("string"), columns)
        return records.select(row.alias("row")).select("row.*")

    def _brokers(self) -> dict[str, str]:
        return {"kafka.bootstrap.servers": self._topics.broker}


def _rows(ids: DataFrame, version: int, shop: str = f"id % {_PATHS}") -> DataFrame:
    note = "md5(string(id)) as note"
    return ids.selectExpr("id", f"concat('s', {shop}) as shop", f"{version}L as version", note)


def _write(rows: DataFrame, table: Path, options: dict[str, str]) -> float:
    """Returns the seconds that Hudi took. The rows are computed beforehand."""
    rows = rows.localCheckpoint()
    started = time.monotonic()
    rows.write.format("hudi").options(**options).mode("append").save(str(table))
    return time.monotonic() - started


def payoff(spark: SparkSession, topics: Topics, scratch: Path, rows: int) -> Iterator[Run]:
    """Each commit moves rows of one path to another. The first commit is a warm-up."""
    pipeline = _Pipeline(spark, topics, scratch)
    pipeline.config["output"]["value"] = "keyed-row"
    pipeline.config["tracking"]["enabled"] = True
    options = {"record-index": _OPTIONS | _RECORD_INDEX}
    options["lakekey"] = read_properties(spark, pipeline.lakekey("writer-config"))
    ids = spark.range(rows, numPartitions=4)
    say(f"Writing two tables of {rows:,} rows")
    for commit in range(_COMMITS + 1):
        moved = ids.where(f"id % {_PATHS} = {commit} and id < {_PATHS * _MOVES}")
        changes = _rows(moved, commit, str(commit + 100)) if commit else _rows(ids, 0)
        batches = {"record-index": changes, "lakekey": pipeline.enriched(changes)}
        for name in list(batches)[:: (-1) ** commit]:
            seconds = _write(
                batches[name], scratch / name, options[name] | ({} if commit else _LOAD)
            )
            say(f"payoff {commit}/{_COMMITS} {name:12} {seconds:5.1f} s")
            if commit > 1:
                yield Run("payoff", name, rows, 0, 0, 0, 0, 0, seconds, 0)
    tables = [spark.read.format("hudi").load(str(scratch / n)).select(*_TYPES) for n in options]
    if (
        any(table.count() != rows for table in tables)
        or not tables[0].exceptAll(tables[1]).isEmpty()
    ):
        raise ToolError("the two tables differ, or have a row twice")
    topics.delete_all(pipeline.name)


def mending(spark: SparkSession, topics: Topics, scratch: Path, rows: int) -> Iterator[Run]:
    """Every row has an update, of which nine tenths are in log files and the rest were lost."""
    pipeline = _Pipeline(spark, topics, scratch)
    table, ids = scratch / f"{pipeline.name}.table", spark.range(rows, numPartitions=4)
    options = _OPTIONS | {f"{_WRITE}.table.type": "MERGE_ON_READ", "hoodie.compact.inline": "false"}
    pipeline.send(_rows(ids, 2, "id % 7"))
    _write(_rows(ids, 1, "id % 7"), table, options | _LOAD)
    _write(_rows(ids.where("id % 10 > 0"), 2, "id % 7"), table, options)
    pipeline.config["hudi"]["table"] = str(table)
    pipeline.lakekey("run", "--until-end")
    plan, log = table.with_suffix(".plan"), table.with_suffix(".log")
    for case, arguments in {
        "logs": ["audit", "--table", "--strict"],
        "repair": ["repair", "--lag=0s", f"--out={plan}"],
    }.items():
        run = growth.whole([str(product.binary()), *arguments, "-c", str(pipeline.file)], log, rows)
        yield growth.announced(dataclasses.replace(run, experiment=f"growth-{case}"))
    if (steps := len(plan.read_text().splitlines()) - 1) != rows // 10:
        raise ToolError(f"the repair has {steps} steps, and not {rows // 10}")
    topics.delete_all(pipeline.name)


def main(part: str, broker: str, scratch: Path, sizes: list[int]) -> None:
    spark, measure = (
        start_spark(scratch, full_jit=True),
        {"payoff": payoff, "growth": mending}[part],
    )
    runs = [run for size in sizes for run in measure(spark, Topics(broker), scratch, size)]
    (scratch / "lake.json").write_text(json.dumps([dataclasses.asdict(run) for run in runs]))
    spark.stop()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]), [int(size) for size in sys.argv[4:]])
