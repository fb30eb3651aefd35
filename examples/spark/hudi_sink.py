"""A Spark Structured Streaming job that writes lakekey's output topic to a Hudi table.

This file is the part to copy, with json_values.py if the values are JSON. They depend on pyspark and the jars of pom.xml only.
"""

import argparse
import json
from collections.abc import Mapping, Sequence
from functools import cache, reduce
from urllib.request import urlopen

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.avro.functions import from_avro

SPARK_SETTINGS = {
    "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    "spark.sql.extensions": "org.apache.spark.sql.hudi.HoodieSparkSessionExtension",
}

JSON_SCHEMA = "lakekey.json.schema"
# Options for a new table that takes the key and the path from the headers of original values. Hive
# style and URL encoding stay off, since lakekey has already applied them.
FROM_HEADERS = {
    "hoodie.datasource.write.keygenerator.class": "org.apache.hudi.keygen.SimpleKeyGenerator",
    "hoodie.datasource.write.recordkey.field": "lake_key",
    "hoodie.datasource.write.partitionpath.field": "lake_path",
}


def read(spark: SparkSession, brokers: str, topic: str, batch_size: int | None = None) -> DataFrame:
    """The topic as a stream, one Spark task for each Kafka partition."""
    return spark.readStream.load(
        format="kafka",
        subscribe=topic,
        startingOffsets="earliest",
        includeHeaders=True,
        maxOffsetsPerTrigger=batch_size,
        **{"kafka.bootstrap.servers": brokers, "kafka.isolation.level": "read_committed"},
    )


def write(
    records: DataFrame, registry: str, table: str, options: Mapping[str, str], every: int | None
) -> None:
    """Makes a Hudi commit of each batch, every so many seconds or else until the topic's end.

    A batch can be written twice after a crash, which an upsert absorbs and an insert does not.
    """

    def commit(batch: DataFrame, _number: int) -> None:
        if (
            rows := decode_json(batch, options)
            if JSON_SCHEMA in options
            else decode(batch, registry)
        ):
            rows = respell(rows, table)
            rows.write.format("hudi").options(**options).mode("append").save(table)

    trigger = {"processingTime": f"{every} seconds"} if every else {"availableNow": True}
    query = (
        records.writeStream.foreachBatch(commit)
        .option("checkpointLocation", f"{table}.checkpoint")
        .trigger(**trigger)
        .start()
    )
    query.awaitTermination()


def decode(batch: DataFrame, registry: str) -> DataFrame | None:
    """Decodes the events' fields into columns. Returns None for an empty batch."""
    # Confluent's framing: a zero byte, a four-byte schema id, then the Avro datum.
    schema_id = sql.conv(sql.hex(sql.substring("value", 2, 4)), 16, 10).cast("int")
    datum = sql.expr("substring(value, 6)")
    parts = []
    for (used,) in batch.select(schema_id).distinct().collect():
        event = from_avro(datum, writer_schema(registry, used)).alias("event")
        parts.append(flatten(batch.where(schema_id == used).select(event, "headers")))
    if not parts:
        return None
    return reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), parts)


def decode_json(batch: DataFrame, options: Mapping[str, str]) -> DataFrame | None:
    """Decodes JSON as the options from `lakekey writer-config` say."""
    # Imported here, so that a job for Avro needs only this file.
    from examples.spark import json_values

    event = json_values.decode(batch.sparkSession, sql.col("value").cast("string"), options)
    return None if batch.isEmpty() else flatten(batch.select(event.alias("event"), "headers"))


def flatten(rows: DataFrame) -> DataFrame:
    # Use a keyed row's column names, because Hudi would drop columns named like the headers.
    headers = {"lake_key": "_hoodie_record_key", "lake_path": "_hoodie_partition_path"}
    is_keyed = "lake_key" in rows.select("event.*").columns
    added = [header(name).alias(column) for column, name in headers.items() if not is_keyed]
    return rows.select("event.*", *added)


def respell(rows: DataFrame, table: str) -> DataFrame:
    """Spells the columns as the table does. Hudi fails on a name whose case has changed."""
    spark = rows.sparkSession
    metadata = spark._jvm.org.apache.hadoop.fs.Path(table, ".hoodie")
    if not metadata.getFileSystem(spark._jsc.hadoopConfiguration()).exists(metadata):
        return rows
    stored = spark.read.format("hudi").load(table).columns
    spelling = {name.lower(): name for name in stored}
    return rows.toDF(*(spelling.get(name.lower(), name) for name in rows.columns))


def header(name: str) -> Column:
    """A header as text. Left binary, it would reach the table in hexadecimal."""
    return sql.filter("headers", lambda entry: entry.key == name)[0].value.cast("string")


@cache
def writer_schema(registry: str, schema_id: int) -> str:
    with urlopen(f"{registry}/schemas/ids/{schema_id}", timeout=30) as reply:
        return str(json.load(reply)["schema"])


def load_properties(spark: SparkSession, path: str) -> dict[str, str]:
    java = spark._jvm.java
    properties = java.util.Properties()
    properties.load(java.io.FileReader(path))
    return dict(properties)


def configure(spark: SparkSession, options: Mapping[str, str]) -> None:
    """Applies the Spark session settings among `options` to the session."""
    for name, value in options.items():
        if name.startswith("spark.hadoop."):
            hadoop = spark.sparkContext._jsc.hadoopConfiguration()
            hadoop.set(name.removeprefix("spark.hadoop."), value)
        elif name.startswith("spark."):
            spark.conf.set(name, value)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--brokers", required=True)
    parser.add_argument("--topic", required=True, help="lakekey's output topic")
    parser.add_argument("--registry", metavar="URL", help="for Avro")
    parser.add_argument("--table", required=True, metavar="PATH")
    parser.add_argument("--batch-size", type=int, metavar="N", help="records in one commit")
    parser.add_argument("--every", type=int, metavar="SECONDS", help="keep running, at this pace")
    parser.add_argument("--config", metavar="FILE", help="what `lakekey writer-config` printed")
    parser.add_argument("--from-headers", action="store_true", help="take keys from the headers")
    parser.add_argument("options", nargs="*", metavar="NAME=VALUE", help="Hudi's write options")
    args = parser.parse_args(arguments)
    if not all("=" in option for option in args.options):
        parser.error("write each option as NAME=VALUE")
    options = dict(option.split("=", 1) for option in args.options)
    if args.from_headers:
        options |= FROM_HEADERS

    spark = SparkSession.builder.config(map=dict(SPARK_SETTINGS)).getOrCreate()
    if args.config:
        # The table's name on the command line wins, since the one in lakekey's file may be a
        # placeholder.
        name = {key: value for key, value in options.items() if key == "hoodie.table.name"}
        options |= load_properties(spark, args.config) | name
    if not args.registry and JSON_SCHEMA not in options:
        parser.error("give --registry for Avro, or --config for JSON")
    configure(spark, options)
    records = read(spark, args.brokers, args.topic, args.batch_size)
    write(records, args.registry, args.table, options, args.every)


if __name__ == "__main__":
    main()
