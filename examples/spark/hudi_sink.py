"""A Spark job that writes lakekey's output topics to Hudi tables.

Give it what `lakekey writer-config` wrote: one table's file, or a folder with one for each table.
To copy the job, take this file, table_writer.py, avro_values.py, json_values.py and registries.py.
They depend only on pyspark and the jars of pom.xml, and for Glue on boto3.
"""

import argparse
import logging
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pyspark.sql import SparkSession

from table_writer import NAME, PATH, TableWriter

SPARK_SETTINGS = {
    "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    "spark.sql.extensions": "org.apache.spark.sql.hudi.HoodieSparkSessionExtension",
}

# Options for a new table that takes the key and the path from the headers of original values. Hive
# style and URL encoding stay off, since lakekey has already applied them.
FROM_HEADERS = {
    "hoodie.datasource.write.keygenerator.class": "org.apache.hudi.keygen.SimpleKeyGenerator",
    "hoodie.datasource.write.recordkey.field": "lake_key",
    "hoodie.datasource.write.partitionpath.field": "lake_path",
}

log = logging.getLogger("hudi_sink")


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--config", type=Path, metavar="PATH", help="a file or a folder from `writer-config`")
    add("--lake", metavar="PATH", help="the folder for tables whose files name no path")
    add("--database", metavar="NAME", help="register the tables here (for a folder: default)")
    add("--every", type=int, metavar="SECONDS", help="keep running, at this pace")
    add("--batch-size", type=int, metavar="N", help="records in one commit")
    add("--parallel", type=int, default=2, metavar="N", help="tables to write at once")
    add("--kafka-config", type=Path, metavar="FILE", help="a client.properties with the login")
    add("--brokers")
    add("--registry", metavar="URL", help="for Avro; registries.py says how to log in")
    add("--topic", help="lakekey's output topic, for one table")
    add("--table", metavar="PATH", help="the base path, for one table")
    add("--from-headers", action="store_true", help="take keys from the headers")
    add("options", nargs="*", metavar="NAME=VALUE", help="Hudi's write options")
    args = parser.parse_args(arguments)
    if not all("=" in option for option in args.options):
        parser.error("write each option as NAME=VALUE")
    if args.config and not args.config.exists():
        parser.error(f"{args.config} does not exist")
    args.is_folder = bool(args.config and args.config.is_dir())
    if args.is_folder and (args.topic or args.table):
        parser.error("--topic and --table are for one table, and --config names a folder")
    return args


def load_properties(spark: SparkSession, path: Path | None) -> dict[str, str]:
    java = spark._jvm.java
    properties = java.util.Properties()
    properties.load(java.io.StringReader(path.read_text("utf-8-sig") if path else ""))
    return dict(properties)


def options_of(spark: SparkSession, args: argparse.Namespace, file: Path | None) -> dict[str, str]:
    given = dict(option.split("=", 1) for option in args.options)
    options = given | (FROM_HEADERS if args.from_headers else {}) | load_properties(spark, file)
    login = load_properties(spark, args.kafka_config)
    options |= {f"kafka.{name}": value for name, value in login.items()}
    flags = {
        # The name in lakekey's file may be a placeholder.
        NAME: given.get(NAME),
        PATH: args.table,
        "subscribe": args.topic,
        "kafka.bootstrap.servers": args.brokers,
        "lakekey.registry.url": args.registry,
        "maxOffsetsPerTrigger": args.batch_size,
    }
    options |= {name: str(value) for name, value in flags.items() if value}
    if args.lake:
        options.setdefault(PATH, f"{args.lake.rstrip('/')}/{options[NAME]}")
    return options


def write_round(spark: SparkSession, args: argparse.Namespace) -> list[str]:
    """Brings each table up to date, and returns the names of the files whose tables failed."""

    def write(file: Path | None) -> None:
        # Each table's settings get a session of their own.
        writer = TableWriter(spark.newSession(), options_of(spark, args, file))
        writer.catch_up()
        if args.database or args.is_folder:
            writer.register(args.database or "default")

    if not args.is_folder:
        write(args.config)
        return []
    with ThreadPoolExecutor(args.parallel) as pool:
        writes = {f.name: pool.submit(write, f) for f in sorted(args.config.glob("*.properties"))}
    errors = {name: done.exception() for name, done in writes.items() if done.exception()}
    for name, error in errors.items():
        log.error("the table of %s was not written: %s", name, error)
    return list(errors)


def main(arguments: Sequence[str] | None = None) -> int:
    args = parse(arguments)
    spark = SparkSession.builder.config(map=dict(SPARK_SETTINGS)).getOrCreate()
    while True:
        began = time.monotonic()
        failed = write_round(spark, args)
        if not args.every:
            return 1 if failed else 0
        time.sleep(max(0, began + args.every - time.monotonic()))


if __name__ == "__main__":
    sys.exit(main())
