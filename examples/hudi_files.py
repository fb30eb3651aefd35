"""Reads a copy-on-write Hudi table's Parquet files directly, without Hudi."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from pyarrow.parquet import ParquetFile

from examples.pipeline import Row, expect

_COLUMNS = ["_hoodie_record_key", "_hoodie_partition_path", "updated_at"]


def current(table: Path) -> list[Path]:
    """The newest committed file of each file group. Hudi names them GROUP_TOKEN_INSTANT.parquet."""
    commits = {commit.stem.split("_")[0] for commit in table.glob(".hoodie/**/*.commit")}
    groups = defaultdict(list)
    for file in table.rglob("*.parquet"):
        group, _, instant = file.stem.split("_")
        if instant in commits:
            groups[file.parent, group].append((instant, file))
    return [max(versions)[1] for versions in groups.values()]


def rows(table: Path, files: Iterable[Path]) -> list[Row]:
    """Reads the rows with their stored keys and paths. Each must be in its path's folder."""
    found = []
    for file in files:
        for stored in ParquetFile(file).read(_COLUMNS).to_pylist():
            found.append(Row(*(stored[column] for column in _COLUMNS)))
            expect(file.parent == table / found[-1].path, f"{found[-1]} lies in {file.parent}")
    return found
