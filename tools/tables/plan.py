"""The combinations that the check covers, and the writer's options for each."""

import argparse
import itertools
from dataclasses import dataclass

RELEASES = ["0.15.0", "1.1.1", "1.2.0"]
TYPES = ["COPY_ON_WRITE", "MERGE_ON_READ"]
SOURCES = [
    "random",
    "paths",
    "extremes",
    "refusals",
    "ordering",
    "audit",
    "repair",
    "adoption",
    "cutover",
    "demo",
    "framings",
    "json",
    "json-debezium",
    "postgres",
    "database",
]
WITH_POSTGRES = {"json-debezium", "postgres", "database"}
VALUES = ["original", "keyed-row"]
WRITE = "hoodie.datasource.write"
_MODEL = "org.apache.hudi.common.model"

INDEXES: dict[str, dict[str, str]] = {
    "SIMPLE": {},
    "GLOBAL_SIMPLE": {},
    "BUCKET": {"hoodie.bucket.index.num.buckets": "2"},
    "RECORD_INDEX": {
        "hoodie.metadata.record.index.enable": "true",
        "hoodie.record.index.update.partition.path": "true",
        "hoodie.metadata.record.index.min.filegroup.count": "1",
    },
}

# How a delete is marked.
FORMS: dict[str, dict[str, str]] = {
    "envelope": {f"{WRITE}.precombine.field": "_event_lsn"},
    "is-deleted": {},
    "dms": {f"{WRITE}.payload.class": f"{_MODEL}.AWSDmsAvroPayload"},
    "marker": {"hoodie.payload.delete.field": "__deleted", "hoodie.payload.delete.marker": "true"},
}


@dataclass(frozen=True)
class Combination:
    index: str
    table_type: str
    form: str
    value: str

    @property
    def is_global(self) -> bool:
        return self.index in ("GLOBAL_SIMPLE", "RECORD_INDEX")

    def options(self) -> dict[str, str]:
        """Returns all options but the partition path's. The writer and lakekey both get these."""
        return {
            "hoodie.table.name": "orders",
            "hoodie.index.type": self.index,
            f"{WRITE}.table.type": self.table_type,
            f"{WRITE}.recordkey.field": "id",
            f"{WRITE}.precombine.field": "version",
            f"{WRITE}.payload.class": f"{_MODEL}.DefaultHoodieRecordPayload",
            **INDEXES[self.index],
            **FORMS[self.form],
        }


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tools/dev tables",
        description="Writes a stream of changes into a real Hudi table twice with Spark, directly "
        "and through lakekey, and holds both against the source's rows. With no option it runs "
        "every combination. LAKEKEY_BIN names the binary (default: the debug build).",
    )
    parser.add_argument("--release", nargs="+", default=RELEASES, metavar="VERSION")
    parser.add_argument("--index", nargs="+", choices=list(INDEXES), default=list(INDEXES))
    parser.add_argument("--type", nargs="+", choices=TYPES, default=TYPES)
    parser.add_argument("--form", nargs="+", choices=list(FORMS), help="default: one, by the seed")
    parser.add_argument("--value", nargs="+", choices=VALUES, default=VALUES)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--source",
        nargs="+",
        choices=SOURCES,
        default=SOURCES,
        help="CONTRIBUTING.md says what each checks. Those that need PostgreSQL run under the last "
        "release only",
    )
    return parser


def combinations(args: argparse.Namespace, release: str) -> list[Combination]:
    """Unless forms are named, rotates them so that each index meets all across the releases."""
    found = []
    for index, table_type in itertools.product(args.index, args.type):
        turn = args.seed + list(INDEXES).index(index) + 2 * TYPES.index(table_type)
        turn += RELEASES.index(release) if release in RELEASES else 0
        for form in args.form or [list(FORMS)[turn % len(FORMS)]]:
            found += [Combination(index, table_type, form, value) for value in args.value]
    return found
