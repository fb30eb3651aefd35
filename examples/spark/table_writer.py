"""Streams one of lakekey's output topics into its Hudi table."""

from collections.abc import Iterator, Mapping
from functools import reduce

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

import avro_values
import json_values
from avro_values import header

NAME = "hoodie.table.name"
PATH = "lakekey.path"
_JSON_SCHEMA = "lakekey.json.schema"
_META_FIELDS = [
    f"_hoodie_{name}"
    for name in ("commit_time", "commit_seqno", "record_key", "partition_path", "file_name")
]


class TableWriter:
    def __init__(self, spark: SparkSession, options: Mapping[str, str]) -> None:
        if PATH not in options:
            raise ValueError("the table has no path; give --table or --lake")
        self._spark, self._options, self._path = spark, options, options[PATH]
        for name, value in options.items():
            if name.startswith("spark.hadoop."):
                spark._jsc.hadoopConfiguration().set(name.removeprefix("spark.hadoop."), value)
            elif name.startswith("spark."):
                spark.conf.set(name, value)

    def catch_up(self) -> None:
        """Makes a Hudi commit of each batch, up to the topic's present end.

        A batch can be written twice after a crash, which an upsert absorbs and an insert does not.
        """
        stream = self._read().writeStream.foreachBatch(self._commit).trigger(availableNow=True)
        stream.start(checkpointLocation=f"{self._path}.checkpoint").awaitTermination()

    def register(self, database: str) -> None:
        """Makes the table known to Spark's catalog, with the columns that it has now."""
        spark, stored = self._spark, self._stored()
        if stored is None:
            return
        name = f"{_quoted(database)}.{_quoted(self._options[NAME])}"
        spark.sql(f"create database if not exists {_quoted(database)}")
        if spark.catalog.tableExists(name):
            facts = {row[0]: row[1] for row in spark.sql(f"describe extended {name}").collect()}
            path, files = self._hadoop_path(self._path)
            if not files.makeQualified(path).equals(self._hadoop_path(facts["Location"])[0]):
                raise ValueError(f"the catalog's {name} is another table, at {facts['Location']}")
            if facts["Type"] != "EXTERNAL" or facts.keys() >= set(stored.columns):
                return
            # The files of an external table stay.
            spark.sql(f"drop table {name}")
        location = self._path.replace("\\", "\\\\").replace("'", "\\'")
        spark.sql(f"create table {name} using hudi location '{location}'")

    def _read(self) -> DataFrame:
        """The topic as a stream, one Spark task for each Kafka partition."""
        topics = "subscribe" if "subscribe" in self._options else "subscribePattern"
        source = {
            name: value
            for name, value in self._options.items()
            if name.startswith("kafka.") or name in (topics, "maxOffsetsPerTrigger")
        }
        source |= {"kafka.isolation.level": "read_committed", "startingOffsets": "earliest"}
        return self._spark.readStream.load(format="kafka", includeHeaders=True, **source)

    def _commit(self, batch: DataFrame, _number: int) -> None:
        parts = [_flatten(events) for events in self._decode(batch)]
        if not parts:
            return
        rows = reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), parts)
        # Kafka's options may hold a password, and Hudi has no use for them.
        options = {k: v for k, v in self._options.items() if not k.startswith("kafka.")}
        self._fit(rows).write.format("hudi").options(**options).mode("append").save(self._path)

    def _decode(self, batch: DataFrame) -> Iterator[DataFrame]:
        """The records of each schema in the batch, as `event` and `headers`."""
        options = self._options
        framing = None if _JSON_SCHEMA in options else avro_values.Framing(options)
        # A JSON row brings its schema if its input did, since no registry tells of a new column.
        label = framing.label() if framing else header("lakekey.row_schema").cast("string")
        labelled = batch.withColumn("label", label)
        for found, is_null in labelled.select("label", sql.isnull("value")).distinct().collect():
            if is_null:
                raise ValueError("this job cannot apply a tombstone; have lakekey write keyed rows")
            if framing:
                event = framing.decode(found)
            else:
                own = {**options, _JSON_SCHEMA: found or options[_JSON_SCHEMA]}
                event = json_values.decode(self._spark, sql.col("value").cast("string"), own)
            records = labelled.where(sql.col("label").eqNullSafe(found))
            yield records.select(event.alias("event"), "headers")

    def _fit(self, rows: DataFrame) -> DataFrame:
        """Hudi fails on a column whose case has changed, and on a batch that lacks a column."""
        stored = self._stored()
        if stored is None:
            return rows
        fields = {field.name.lower(): field for field in stored.drop(*_META_FIELDS).schema}
        names = (fields[n.lower()].name if n.lower() in fields else n for n in rows.columns)
        rows = rows.toDF(*names)
        missing = (field for field in fields.values() if field.name not in rows.columns)
        return rows.select("*", *(sql.lit(None).cast(f.dataType).alias(f.name) for f in missing))

    def _stored(self) -> DataFrame | None:
        metadata, files = self._hadoop_path(f"{self._path}/.hoodie")
        if not files.exists(metadata):
            return None
        return self._spark.read.format("hudi").load(self._path)

    def _hadoop_path(self, text: str) -> tuple[json_values.Java, json_values.Java]:
        """The path, and its file system."""
        path = self._spark._jvm.org.apache.hadoop.fs.Path(text)
        return path, path.getFileSystem(self._spark._jsc.hadoopConfiguration())


def _flatten(events: DataFrame) -> DataFrame:
    if "lake_key" in events.select("event.*").columns:
        return events.select("event.*")
    # Use a keyed row's column names, because Hudi would drop columns named like the headers.
    headers = {"lake_key": "_hoodie_record_key", "lake_path": "_hoodie_partition_path"}
    # Left binary, a header would reach the table in hexadecimal.
    added = [header(name).cast("string").alias(column) for column, name in headers.items()]
    return events.select("event.*", *added)


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"
