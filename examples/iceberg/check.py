"""Runs keyed rows through Iceberg's Connect sink, and checks the tables on disk.

LAKEKEY_BIN names a built binary, and LAKEKEY_TEST_BROKER a running broker.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fastavro
from pyarrow.parquet import ParquetFile

from examples import pipeline
from examples.pipeline import EVENTS, ROUTINGS, Output, Pipeline, Row, expect, expect_rows
from tools.kafka.maven import class_path
from tools.servers import connect, java

HERE = Path(__file__).parent
TASKS = 3
COLUMNS = ["lake_key", "lake_path", "updated_at"]


def connector(flow: Pipeline, output: Output) -> str:
    """Combines the output of `lakekey writer-config` with this deployment's own settings."""
    own = {
        "name": output.topic,
        "tasks.max": TASKS,
        "iceberg.tables": f"shop.{output.topic}",
        "iceberg.catalog.type": "hadoop",
        "iceberg.catalog.warehouse": flow.folder.as_uri(),
        "iceberg.control.topic": flow.topics.create(f"{output.topic}.control", 1),
        "iceberg.control.commit.interval-ms": 20_000,
        "iceberg.kafka.bootstrap.servers": flow.brokers,
    }
    return output.writer_config.read_text() + java.properties_text(own)


def local(location: str) -> Path:
    return Path(location.removeprefix("file:"))


def entries(location: str) -> Iterator[Any]:
    with local(location).open("rb") as file:
        yield from fastavro.reader(file)


def data_files(table: Path) -> list[Any]:
    """Returns the data files that the manifests of the newest snapshot list."""
    versions = [json.loads(file.read_text()) for file in table.glob("metadata/v*.metadata.json")]
    snapshots = [snapshot for version in versions for snapshot in version.get("snapshots", [])]
    if not snapshots:
        return []
    newest = max(snapshots, key=lambda snapshot: snapshot["sequence-number"])
    manifests = [manifest["manifest_path"] for manifest in entries(newest["manifest-list"])]
    return [entry["data_file"] for manifest in manifests for entry in entries(manifest)]


def check(table: Path, output: Output) -> list[Path]:
    """Returns the table's files."""
    files, rows = [], []
    for described in data_files(table):
        files.append(local(described["file_path"]))
        for stored in ParquetFile(files[-1]).read(COLUMNS).to_pylist():
            rows.append(Row(*(stored[column] for column in COLUMNS)))
            partition = described["partition"]
            expect(partition == {"lake_path": rows[-1].path}, f"{rows[-1]} is in {partition}")
    expect_rows(rows, output.rows)
    return files


def main() -> None:
    parser = argparse.ArgumentParser(prog="examples/iceberg/run", description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the tables in a new DIR")
    with pipeline.running(HERE / "lakekey.toml", parser.parse_args().keep) as flow:
        print(f"Iceberg 1.10.1 with Apicurio's converter, {EVENTS} events with faults among them")
        print(f"\nA sink of {TASKS} tasks for each routing", flush=True)
        outputs = {
            routing: flow.enrich("--for", "iceberg", ROUTING=routing) for routing in ROUTINGS
        }
        tables = {routing: flow.folder / "shop" / outputs[routing].topic for routing in ROUTINGS}

        def is_written(routing: str) -> bool:
            stored = sum(file["record_count"] for file in data_files(tables[routing]))
            return bool(stored >= len(outputs[routing].rows))

        sinks = [connector(flow, output) for output in outputs.values()]
        settings, jars = {"plugin.discovery": "only_scan"}, [class_path(HERE / "pom.xml")]
        with connect.serve(flow.folder, flow.brokers, sinks, settings, jars) as worker:
            worker.wait_for("Iceberg's commits", lambda: all(map(is_written, ROUTINGS)))
        files = {routing: check(tables[routing], outputs[routing]) for routing in ROUTINGS}
        pipeline.report_files(outputs["partition-path"], files)


if __name__ == "__main__":
    main()
