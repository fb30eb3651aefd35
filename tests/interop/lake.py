"""Builds small tables in Hudi's layout with arbitrary rows. `tools/dev tables` writes real ones."""

import json
import subprocess
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta, timezone, tzinfo
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet

from tools import product

Row = dict[str, Any]

MARCH_1 = 1_772_323_200_000
INDIA = timezone(timedelta(hours=5, minutes=30))
CUSTOM = {
    "hoodie.table.keygenerator.class": "org.apache.hudi.keygen.CustomKeyGenerator",
    "hoodie.table.recordkey.fields": "id",
    "hoodie.table.partition.fields": "country,created_at",
}


def order(number: int, zone: tzinfo = INDIA, form: str = "%Y/%m/%d", **columns: object) -> Row:
    created_at, country = MARCH_1 + number * 7 * 60_000, ["IN", "US"][number % 2]
    day = datetime.fromtimestamp(created_at / 1000, zone).strftime(form)
    stored = {"_hoodie_record_key": str(number), "_hoodie_partition_path": f"{country}/{day}"}
    return stored | {"id": number, "country": country, "created_at": created_at} | columns


def write_table(
    folder: Path,
    rows: Sequence[Row],
    properties: Mapping[str, str] = CUSTOM,
    checkpoint: str = "",
    **parquet: object,
) -> list[Path]:
    """Writes one commit at table version 6, and returns the base files."""
    (folder / ".hoodie").mkdir(parents=True)
    lines = [f"{k}={v}\n" for k, v in {"hoodie.table.version": "6", **properties}.items()]
    (folder / ".hoodie/hoodie.properties").write_text("".join(lines))
    stats = {}
    for path in sorted({row["_hoodie_partition_path"] for row in rows}):
        (folder / path).mkdir(parents=True)
        (folder / path / ".hoodie_partition_metadata").touch()
        stats[path] = [{"path": f"{path}/group-0_0-1-2_20260301000000000.parquet"}]
        own = pyarrow.Table.from_pylist([r for r in rows if r["_hoodie_partition_path"] == path])
        file = folder / stats[path][0]["path"]
        pyarrow.parquet.write_table(own, file, write_page_checksum=True, **parquet)
    extra = {"deltastreamer.checkpoint.key": checkpoint}
    commit = json.dumps({"partitionToWriteStats": stats, "extraMetadata": extra})
    (folder / ".hoodie/20260301000000000.commit").write_text(commit)
    return [folder / stat["path"] for (stat,) in stats.values()]


def configure(folder: Path, table: object, options: Mapping[str, object]) -> Path:
    hudi: dict[str, object] = {"version": "0.15.0", "jvm_timezone": "UTC", "table": str(table)}
    config: product.Config = {
        "hudi": hudi,
        "hudi.options": dict(options),
        # Only `check` needs these settings, and it runs offline.
        "kafka": {"bootstrap.servers": "127.0.0.1:1"},
        "registry": {"url": "http://127.0.0.1:1"},
        "input": {"topics": ["in"], "group": "group"},
        "output": {"topic": "out"},
    }
    return product.write_config(folder / "audit.toml", config)


def lakekey(*arguments: object, code: int = 0) -> subprocess.CompletedProcess[str]:
    line = [str(word) for word in (product.binary(), *arguments)]
    done = subprocess.run(line, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == code, done.stdout + done.stderr
    return done


def audit(config: Path, *options: str, code: int = 0) -> dict[str, Any]:
    printed = lakekey("audit", "--table", "--json", "-c", config, *options, code=code).stdout
    return dict(json.loads(printed))
