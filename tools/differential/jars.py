"""Fetches one Hudi release for one writer, and compiles the driver against it."""

import hashlib
import os
import subprocess
from pathlib import Path

from tools.kafka.maven import cache_dir, class_path, require
from tools.spark.launch import SPARK, spark_jars

HERE = Path(__file__).parent
RELEASES = [
    *("0.14.0", "0.14.1", "0.15.0"),
    *("1.0.0", "1.0.1", "1.0.2", "1.1.1", "1.1.2", "1.2.0", "1.2.1"),
]
WITH_SPARK = ["0.14.1", "0.15.0", "1.0.2", "1.1.1", "1.2.0"]
# The releases whose jars can be fetched, for each writer.
SERVED = {
    "avro": RELEASES,
    "json": RELEASES,
    "streamer": WITH_SPARK,
    "spark": WITH_SPARK,
    "flink": ["0.13.0"],
}
# These are fetched without their dependencies, which would bring in most of Hadoop.
ALONE = (
    "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version><exclusions>"
    "<exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions></dependency>"
)
WHOLE = (
    "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"
)
CAFFEINE = ("com.github.ben-manes.caffeine", "caffeine", "2.9.1")
SPARK_OPENS = ["java.nio", "sun.nio.ch", "sun.util.calendar"]


def _fetch(release: str, name: str, artifacts: list[tuple[str, str, str]], whole: str = "") -> str:
    # The jar cache is named after the pom's folder, and would treat a dot as a file suffix.
    folder = cache_dir() / f"{name}-{release.replace('.', '_')}"
    folder.mkdir(exist_ok=True)
    pom = folder / "pom.xml"
    listed = whole + "".join(ALONE.format(*artifact) for artifact in artifacts)
    pom.write_text((HERE / "pom.xml").read_text().replace("<!-- BY RELEASE -->", listed))
    return class_path(pom)


def _avro_jars(release: str) -> list[str]:
    artifacts = [
        ("org.apache.hudi", "hudi-common", release),
        ("org.apache.hudi", "hudi-client-common", release),
        ("org.apache.hadoop", "hadoop-client-api", "3.3.4")
        if release.startswith("0.14.")
        else ("org.apache.hudi", "hudi-io", release),
        ("com.esotericsoftware", "kryo-shaded", "4.0.2"),
        CAFFEINE,
    ]
    return [_fetch(release, "hudi", artifacts)]


def _spark_jars(release: str) -> list[str]:
    if release != "0.14.1":
        pom = HERE.parents[1] / "examples/spark/pom.xml"
        return [spark_jars(), class_path(pom, f"hudi.version={release}", f"spark.version={SPARK}")]
    # This release has no bundle to fetch, and runs on Spark 3.4 at most.
    modules = ["common", "client-common", "spark-client", "spark-common_2.12", "spark3-common"]
    modules += ["spark3.2plus-common", "spark3.4.x_2.12", "sync-common", "hive-sync"]
    artifacts = [("org.apache.hudi", f"hudi-{module}", release) for module in modules]
    spark = [WHOLE.format("org.apache.spark", f"spark-{x}_2.12", "3.4.3") for x in ("sql", "avro")]
    folder = Path(_fetch(release, "hudi-spark", [*artifacts, CAFFEINE], "".join(spark))).parent
    # Hudi's jars go first, so that it loads its own copies of spark-avro's classes.
    return [str(jar) for jar in sorted(folder.glob("*.jar"))]


def _flink_jars(release: str) -> list[str]:
    # This Joda-Time goes first, since the Flink example has an older one than lakekey follows.
    joda = _fetch(release, "joda", []).replace("*", "joda-time-2.12.5.jar")
    return [joda, class_path(HERE.parents[1] / "examples/flink/pom.xml")]


def driver_command(release: str, writer: str = "avro") -> list[str]:
    fetch = {"avro": _avro_jars, "json": _avro_jars, "flink": _flink_jars}.get(writer, _spark_jars)
    jars = os.pathsep.join(fetch(release))
    own = {"streamer": ["StreamerFiles"], "json": ["JsonConverter", "Driver", "AvroWriter"]}
    names = own.get(writer, ["Driver", f"{writer.title()}Writer"])
    sources = [HERE / f"{name}.java" for name in names]
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sources)) + jars.encode()).hexdigest()
    classes = cache_dir() / "differential" / digest[:12]
    quick_start = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    if not (classes / f"{names[0]}.class").exists():
        javac = [require("javac", "to compile the driver"), *(f"-J{flag}" for flag in quick_start)]
        subprocess.run([*javac, "-proc:none", "-cp", jars, "-d", classes, *sources], check=True)
    locale = ["-Duser.language=en", "-Duser.country=US"]
    path = os.pathsep.join([str(classes), jars])
    # Hudi throws on many records, and neither the traces nor its log are shown.
    flags = [*quick_start, "-XX:-StackTraceInThrowable", "-Xmn16m"]
    flags.append(f"-Dlog4j2.configurationFile={HERE / 'log4j2.properties'}")
    flags.append("-Dorg.slf4j.simpleLogger.defaultLogLevel=off")
    flags += [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in SPARK_OPENS]
    return [require("java", "to run Hudi"), *flags, *locale, "-cp", path, *names]
