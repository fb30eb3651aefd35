"""Records the tables of `logs.py` with Spark's snapshot of each, for tests that need no Java."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from pyspark.sql import SparkSession

from tools.spark.session import start_spark
from tools.tables import logs, snapshot
from tools.tables.table import Table, WriterError


def record(table: Table, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    unread = ["*.crc", ".aux", ".temp", ".schema", "*.deltacommit.requested"]
    shutil.copytree(table.folder, folder, ignore=shutil.ignore_patterns(*unread))
    for started in folder.rglob("*inflight"):
        started.write_bytes(b"")
    rows = table.select("cast(id as string)", "country", "step", "note")
    (folder / "snapshot.jsonl").write_text("".join(sorted(json.dumps(r) + "\n" for r in rows)))


def record_history(spark: SparkSession, name: str, scratch: Path, out: Path) -> list[str]:
    """Returns how the audit differs from Spark, or why Spark failed."""
    release, found = os.environ["HUDI_VERSION"], []
    try:
        for step, table in logs.HISTORIES[name](spark, release, scratch / name):
            wrong = snapshot.differences(table.folder, table.select("id", "country"))
            found += [f"{step}: {why}" for why in wrong]
            record(table, out / f"{release}-{name}")
    except WriterError as error:
        found.append(str(error))
    print(f"{name}: {'; '.join(found) or 'ok'}")
    return found


def main() -> int:
    out, names = Path(sys.argv[1]), sys.argv[2:] or list(logs.HISTORIES)
    with tempfile.TemporaryDirectory(prefix="lakekey-record-") as scratch:
        spark = start_spark(Path(scratch))
        spark.sparkContext.setLogLevel("OFF")
        found = [record_history(spark, name, Path(scratch), out) for name in names]
    return 1 if any(found) else 0


if __name__ == "__main__":
    sys.exit(main())
