"""Runs sample orders through Kafka, lakekey, Spark and Hudi, and checks the tables on disk."""

import argparse
import os
from pathlib import Path

import hudi_sink
from examples import hudi_files, pipeline
from examples.pipeline import EVENTS, ROUTINGS, Output, Pipeline, expect, expect_rows
from tools.spark.session import start_spark

HERE = Path(__file__).parent
TABLES = sorted(file.stem for file in (HERE / "tables").glob("*.properties"))
MODES = ["keyed-rows", "own-keys", "headers"]
HEADING = f"  {'table':<18} events  rows replaced  {'a record key':<52} its path"

# These options only speed up writes to tiny local tables.
QUICK = ["hoodie.embed.timeline.server=false", "hoodie.upsert.shuffle.parallelism=2"]


def write(flow: Pipeline, name: str, output: Output, *job: str) -> Path:
    table = flow.folder / name
    places = [f"--brokers={flow.brokers}", f"--registry={flow.registry}"]
    hudi_sink.main([*places, f"--topic={output.topic}", f"--table={table}", *job, *QUICK])
    return table


def upsert(flow: Pipeline, name: str, output: Output, *job: str) -> None:
    """Writes two commits, so that the second changes rows of the first."""
    job = job or (f"--config={output.writer_config}",)
    table = write(flow, name, output, f"--batch-size={len(output.rows) * 6 // 10}", *job)
    rows = hudi_files.rows(table, hudi_files.current(table))
    expect_rows(rows, output.last_versions.values())
    expect(not any("1970" in row.path.split("/") for row in rows), "there is a 1970 folder")

    replaced = len(set(hudi_files.rows(table, table.rglob("*.parquet")))) - len(rows)
    expect(replaced, "no stored row was ever updated, so the run shows nothing about updates")
    first = output.last_versions[min(output.last_versions)]
    counts = f"{len(output.rows):>6} {len(rows):>5} {replaced:>8}"
    print(f"  {name:<18} {counts}  {first.key:<52} {first.path}", flush=True)


def keyed_rows(flow: Pipeline) -> None:
    print(f"\nKeyed rows: the writer has no key logic\n{HEADING}", flush=True)
    upsert(flow, "keyed-rows", flow.enrich())

    print("\nOne unsorted bulk_insert of keyed rows")
    files = {}
    for routing in ROUTINGS:
        output = flow.enrich(ROUTING=routing, OPERATION="bulk_insert")
        table = write(flow, routing, output, f"--config={output.writer_config}")
        files[routing] = hudi_files.current(table)
        expect_rows(hudi_files.rows(table, files[routing]), output.rows)
    pipeline.report_files(output, files)
    paths = {row.path for row in output.rows}
    expect(len(files["partition-path"]) == len(paths), "some path has more than one file")


def own_keys(flow: Pipeline, tables: list[str]) -> None:
    print(f"\nHudi computes its own keys, which must equal the headers\n{HEADING}", flush=True)
    for table in tables:
        output = flow.enrich(TABLE=table, VALUE="original", ORDERING="updated_at")
        if "timebased" in output.writer_config.read_text():
            held_back = "wrong_unit" in output.dead_letter_reasons
            expect(held_back, "no event was bound for 1970, so the run shows nothing about that")
        upsert(flow, table, output)


def from_headers(flow: Pipeline) -> None:
    print(f"\nA table takes its keys from the headers of original values\n{HEADING}", flush=True)
    options = ["hoodie.table.name=orders", "hoodie.datasource.write.precombine.field=updated_at"]
    options.append("hoodie.metadata.enable=false")
    upsert(flow, "from-headers", flow.enrich(VALUE="original"), "--from-headers", *options)


def main() -> None:
    parser = argparse.ArgumentParser(prog="examples/spark/run", description=__doc__)
    parser.add_argument("--mode", choices=[*MODES, "all", "both"], action="append")
    parser.add_argument("--table", choices=TABLES, action="append", help="default: all")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the tables in a new DIR")
    args = parser.parse_args()
    modes = args.mode if set(args.mode or ["all"]) <= set(MODES) else MODES

    with pipeline.running(HERE / "lakekey.toml", args.keep) as flow:
        spark = start_spark(flow.folder)
        hudi = os.environ["HUDI_VERSION"]
        print(f"Hudi {hudi} on Spark {spark.version}, {EVENTS} events with faults among them")
        try:
            if "keyed-rows" in modes:
                keyed_rows(flow)
            if "own-keys" in modes:
                own_keys(flow, args.table or TABLES)
            if "headers" in modes:
                from_headers(flow)
        finally:
            spark.stop()


if __name__ == "__main__":
    main()
