"""Runs keyed rows through Flink SQL into Hudi, and checks the tables on disk.

LAKEKEY_BIN names a built binary, and LAKEKEY_TEST_BROKER a running broker.
"""

import argparse
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from string import Template

from examples import hudi_files, pipeline
from examples.pipeline import EVENTS, ROUTINGS, Output, Pipeline, Row, expect_rows
from tools.kafka.maven import class_path, require
from tools.servers import java

HERE = Path(__file__).parent
TASKS = 3
# Flink 1.16 and Hudi use reflection on these packages, which Java 17 must be told to open.
OPENED = ["java.io", "java.lang", "java.net", "java.nio", "java.time", "java.util", "sun.nio.ch"]
OPENED += ["java.util.concurrent", "java.util.concurrent.atomic"]


def build(folder: Path) -> str:
    """Compiles the two classes, and returns the class path."""
    jars, classes = class_path(HERE / "pom.xml"), folder / "classes"
    javac = [require("javac", "to build the Flink job"), "-proc:none", "-nowarn", "-cp", jars]
    subprocess.run([*javac, "-d", classes, *HERE.glob("*.java")], check=True)
    services = classes / "META-INF/services"
    services.mkdir(parents=True)
    (services / "org.apache.flink.table.factories.Factory").write_text("RegistryFormat\n")
    return os.pathsep.join([str(classes), jars])


def sql(flow: Pipeline, name: str, output: Output) -> str:
    lines = output.writer_config.read_text().splitlines()
    options = [line.split("=", 1) for line in lines if line and not line.startswith("#")]
    return Template((HERE / "orders.sql").read_text()).substitute(
        name=name,
        topic=output.topic,
        brokers=flow.brokers,
        registry=flow.registry,
        writer_config=",\n  ".join(f"'{option}' = '{value}'" for option, value in options),
        path=(flow.folder / name).as_uri(),
        tasks=TASKS,
    )


def write(
    flow: Pipeline, classes: str, tables: Mapping[str, tuple[Output, list[Row]]]
) -> list[list[Path]]:
    """Runs one job until each table holds its rows, and returns the files of each."""
    job = flow.folder / f"{min(tables)}.sql"
    job.write_text("".join(sql(flow, name, output) for name, (output, _) in tables.items()))
    flags = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED]
    flags += ["-Djdk.attach.allowAttachSelf", "-Djol.skipHotspotSAAttach=true"]
    flags += [f"-Djava.io.tmpdir={flow.folder}", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]

    def stored(name: str) -> list[Row]:
        return hudi_files.rows(flow.folder / name, hudi_files.current(flow.folder / name))

    def is_written() -> bool:
        return all(len(stored(name)) >= len(rows) for name, (_, rows) in tables.items())

    main = ["-cp", classes, "RunSql", str(job), str(TASKS)]
    with java.running(job.with_suffix(".log"), *flags, *main) as flink:
        flink.wait_for("Hudi's commits", is_written)
    for name, (_, rows) in tables.items():
        expect_rows(stored(name), rows)
    return [hudi_files.current(flow.folder / name) for name in tables]


def main() -> None:
    parser = argparse.ArgumentParser(prog="examples/flink/run", description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the tables in a new DIR")
    with pipeline.running(HERE / "lakekey.toml", parser.parse_args().keep) as flow:
        classes = build(flow.folder)
        print(f"Hudi 0.13.0 on Flink 1.16.1, {EVENTS} events with faults among them")
        print("RegistryFormat.java stands in for the avro-confluent format", flush=True)

        output = flow.enrich("--for", "flink")
        rows = list(output.last_versions.values())
        write(flow, classes, {"upserted": (output, rows)})
        print(f"\nAn upsert of {len(output.rows)} events stored {len(rows)} last versions")

        print(f"\nAn append with {TASKS} tasks", flush=True)
        outputs = [flow.enrich("--for", "flink", ROUTING=r, OPERATION="insert") for r in ROUTINGS]
        names = [f"by_{routing.replace('-', '_')}" for routing in ROUTINGS]
        tables = {name: (each, each.rows) for name, each in zip(names, outputs, strict=True)}
        files = write(flow, classes, tables)
        pipeline.report_files(output, dict(zip(ROUTINGS, files, strict=True)))


if __name__ == "__main__":
    main()
