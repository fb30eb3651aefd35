"""A table that a stream has left wrong, which `audit --source` must see and `repair` mend.

The topic has lost the events of the `old` rows, so only the table's own merge rule can mend those.
"""

import json
from collections import Counter
from collections.abc import Callable
from datetime import datetime
from functools import partial

from confluent_kafka import OFFSET_END, TopicPartition
from pyspark.sql import Row

from repair import Repair
from tools import product
from tools.spark.session import read_properties
from tools.tables import plan
from tools.tables.events import Event, Reader, Record
from tools.tables.producer import Feed
from tools.tables.repair_source import ENVELOPE, ROW, Change, Source
from tools.tables.trial import Stage

_COLUMNS = [field["name"] for field in ROW["fields"]]
_COUNTS = ("missing_rows", "stale_rows", "deleted_rows_present", "duplicate_keys")


class _Trial:
    def __init__(self, stage: Stage, registry: str, form: str, table_type: str, index: str) -> None:
        self._stage, self._form = stage, form
        self._source = Source(1)
        self._feed = Feed(stage.topics, registry)
        ordering = "_event_lsn" if form == "envelopes" else "version"
        options = plan.Combination(index, table_type, "is-deleted", "original").options()
        path = product.hudi_options("id", output_dateformat="yyyyMMdd")
        options |= {name: str(value) for name, value in path.items()}
        options |= {f"{plan.WRITE}.precombine.field": ordering, "hoodie.compact.inline": "false"}
        self._config = stage.configure(self._feed.topic, registry, options)
        self._config["input"]["unwrap"] = "none" if form == "flat rows" else "debezium"
        if form == "keyed rows":
            self._config["hudi"]["ordering"] = []
            self._config["output"]["value"] = "keyed-row"
            options = read_properties(stage.spark, stage.lakekey(self._config, "writer-config"))
        self._options, self._table = options, stage.table(options)
        self._reader = Reader(stage.topics, registry)

    def violations(self) -> list[str]:
        self._write_wrongly()
        self._config["hudi"]["table"] = str(self._table.folder)
        self._config["mend.created_at"] = {"units": ["seconds"]}
        expected = self._differences()
        found = [f"the stream left no {name}" for name in _COUNTS[:2] if not expected[name]]
        found += self._compare("before the repair", expected)

        saved = self._stage.folder / f"{self._feed.topic}.saved.jsonl"
        if self._form != "flat rows":
            sent = json.loads(self._lakekey("repair", "--yes", "--json", "--save", str(saved)))
            found += [f"the repair left {sent['left']}"] if sent["left"] else []
            self._table.commit(self._reader.news(str(self._config["output"]["topic"])))
        # Events must mend everything, except for flat rows and under a global index.
        if self._form == "flat rows" or self._options["hoodie.index.type"].startswith("GLOBAL"):
            file = str(saved.with_suffix(".plan"))
            self._lakekey("repair", "--out", file)
            try:
                Repair(self._stage.spark, str(self._table.folder), self._options).apply(file)
            except SystemExit as error:
                found.append(str(error))

        rows = sorted(self._rows(), key=lambda row: row["id"])
        truth = [_plain(row) for _, row in sorted(self._source.rows.items())]
        found += [f"the table has {row}" for row in rows if row not in truth]
        found += [f"the table lacks {row}" for row in truth if row not in rows]
        found += self._compare("after the repair", Counter())
        again = json.loads(self._lakekey("repair", "--json"))
        if len(rows) != len(truth) or again["wrong_keys"]:
            found.append(f"it has {len(rows)} rows of {len(truth)}, and a second run plans {again}")
        return found

    def _write_wrongly(self) -> None:
        self._commit(self._source.changes("old", 50, deletes=False))
        self._commit(self._source.changes("old", 30, deletes=False))
        ends = [TopicPartition(self._feed.topic, number, OFFSET_END) for number in range(2)]
        for answer in self._stage.topics.admin.delete_records(ends).values():
            answer.result()
        self._commit(self._source.changes("new", 50, deletes=False))
        # The writer loses some events.
        lost = self._source.changes("lost", 3, deletes=False)
        self._commit(
            lost + self._source.changes("new", 70, deletes=True), lost={c.id for c in lost}
        )
        if self._form == "flat rows":
            twice = [Event(self._source.rows[row], ROW, 0, 0, None) for row in self._twice()]
            self._table.commit(twice * 2, {f"{plan.WRITE}.operation": "bulk_insert"})

    def _twice(self) -> list[str]:
        return [min(r for r in self._source.rows if r.startswith(age)) for age in ("old", "new")]

    def _commit(self, changes: list[Change], lost: set[str] | None = None) -> None:
        self._produce(changes)
        topic = self._feed.topic
        if self._form == "keyed rows":
            # With these settings lakekey adds the keys, and mends nothing.
            careless: product.Config = {
                "tracking": {"enabled": False},
                "timestamps": {"on_bad": "forward"},
            }
            self._stage.lakekey(self._config | careless, "run", "--until-end")
            topic = str(self._config["output"]["topic"])
        self._table.commit([e for e in self._reader.news(topic) if e.id not in (lost or ())])

    def _produce(self, changes: list[Change]) -> None:
        if self._form == "flat rows":
            self._feed.write(ROW, [(change.id, change.row) for change in changes])
        else:
            self._feed.write(ENVELOPE, [(change.id, change.envelope()) for change in changes])

    def _rows(self) -> list[Record]:
        return [
            _plain(dict(zip(_COLUMNS, row, strict=True))) for row in self._table.select(*_COLUMNS)
        ]

    def _differences(self) -> Counter[str]:
        """How Spark's rows differ from the source, for the keys that the topic holds."""
        rows, truth = self._rows(), self._source.rows
        judged = [row for row in rows if not row["id"].startswith("old")]
        places = Counter(self._table.select("_hoodie_record_key", "_hoodie_partition_path"))
        return Counter(
            missing_rows=len(truth.keys() - {row["id"] for row in rows}),
            stale_rows=sum(r["id"] in truth and r != _plain(truth[r["id"]]) for r in judged),
            deleted_rows_present=sum(row["id"] in self._source.deleted for row in judged),
            duplicate_keys=sum(count > 1 for count in places.values()),
        )

    def _compare(self, step: str, expected: Counter[str]) -> list[str]:
        report = json.loads(self._lakekey("audit", "--table", "--source", "--json"))
        wrong = [name for name in _COUNTS if report[name] != expected[name]]
        return [f"{step}: {name} is {report[name]}, not {expected[name]}" for name in wrong]

    def _lakekey(self, *arguments: str) -> str:
        # Nothing in flat rows shows that a key names one row.
        flags = ["--unique-keys"] if self._form == "flat rows" else []
        return self._stage.lakekey(self._config, *arguments, *flags)


def _plain(row: Record) -> Record:
    """Gives a row of the source and one from Spark the same Python types."""

    def plain(value: object) -> object:
        if isinstance(value, Row):
            return value.asDict()
        if isinstance(value, datetime):
            return value.timestamp()
        return bytes(value) if isinstance(value, bytearray) else value

    return {name: plain(value) for name, value in row.items()}


def _violations(stage: Stage, registry: str, form: str, table_type: str, index: str) -> list[str]:
    return _Trial(stage, registry, form, table_type, index).violations()


def trials(types: list[str], indexes: list[str]) -> dict[str, Callable[[Stage, str], list[str]]]:
    return {
        f"{index} {kind}, {form}": partial(_violations, form=form, table_type=kind, index=index)
        for index in indexes
        for kind in types
        for form in ("keyed rows", "envelopes", "flat rows")
        # A bucket index keeps a key once in each folder, which the flat rows' trial must not.
        if index != "RECORD_INDEX" and (index, form) != ("BUCKET", "flat rows")
    }
