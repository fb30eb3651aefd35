"""The Spark session of a module that `launch` started."""

import os
from collections.abc import Mapping
from pathlib import Path

from pyspark.sql import SparkSession

_HADOOP = "spark.hadoop."
_in_force: set[str] = set()


def start_spark(scratch: Path, *, full_jit: bool = False) -> SparkSession:
    logging = Path(__file__).with_name("log4j2.properties").as_uri()
    # A short run is over before the optimising compiler pays for itself.
    compiler = "" if full_jit else "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    settings = {
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.sql.extensions": "org.apache.spark.sql.hudi.HoodieSparkSessionExtension",
        "spark.master": "local[2]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "2g",
        "spark.driver.extraClassPath": os.environ["SPARK_JARS"],
        "spark.driver.extraJavaOptions": f"-Duser.timezone=UTC {compiler}"
        " -XX:ReservedCodeCacheSize=256m -Djdk.attach.allowAttachSelf"
        f" -Djol.skipHotspotSAAttach=true -Dlog4j2.configurationFile={logging}",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    return SparkSession.builder.config(map=settings).getOrCreate()


def use_settings(spark: SparkSession, options: Mapping[str, str]) -> None:
    """Applies the `spark.` options to the session, replacing those of the previous call."""
    wanted = {name: value for name, value in options.items() if name.startswith("spark.")}
    hadoop = spark.sparkContext._jsc.hadoopConfiguration()
    for name in _in_force | wanted.keys():
        where = hadoop if name.startswith(_HADOOP) else spark.conf
        if name in wanted:
            where.set(name.removeprefix(_HADOOP), wanted[name])
        else:
            where.unset(name.removeprefix(_HADOOP))
    _in_force.update(wanted)


def read_properties(spark: SparkSession, text: str) -> dict[str, str]:
    """Parses properties text with Java's own reader."""
    java = spark._jvm.java
    properties = java.util.Properties()
    properties.load(java.io.StringReader(text))
    return dict(properties)
