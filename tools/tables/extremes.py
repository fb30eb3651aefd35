"""Tests a wide table with the extreme values of every type, and then alters its columns."""

from collections.abc import Iterator
from dataclasses import replace

from tools.spark.session import use_settings
from tools.tables import columns
from tools.tables.columns import Column, record
from tools.tables.events import Record
from tools.tables.job import Job, table_options
from tools.tables.trial import Stage

_ADDED = Column("added", ["string"], ["new"])
_DROPPED = Column("dropped", ["string"], ["old"])
_RENAMED = Column("old_name", "string", ["before"])
_NEW_NAME = Column("new_name", "string", ["after"])
_RECASED = Column("recased", "string", ["lower", "case"])


class Source:
    """A table that is captured as flat rows, or for keyed rows by Debezium."""

    def __init__(self, job: Job, present: list[Column], *, has_envelope: bool) -> None:
        self._feed, self._has_envelope, self._version = job.feed, has_envelope, 0
        self.columns = present
        # The values that the table must hold, under each column's original name.
        self.truth: dict[str, Record] = {}

    def row(self, number: int) -> Record:
        return {c.name: c.values[number % len(c.values)] for c in self.columns}

    def send(self, rows: dict[str, Record], *, is_stored: bool = True, op: str = "u") -> None:
        self._version += 1
        schema = record("Value", id="string", version="long")
        # A union of one type represents a NOT NULL column.
        schema["fields"] += [
            column.field | ({"type": "string"} if column.kind == ["string"] else {})
            for column in self.columns
        ]
        events = {row: {"id": row, "version": self._version} | rows[row] for row in rows}
        if self._has_envelope:
            schema = record(
                "Envelope", before=["null", schema], after=["null", "Value"], op="string"
            )
            side = "before" if op == "d" else "after"
            events = {row: {side: values, "op": op} for row, values in events.items()}
        else:
            schema["fields"].insert(0, {"name": "_hoodie_is_deleted", "type": "boolean"})
            events = {row: {"_hoodie_is_deleted": op == "d"} | events[row] for row in events}
        self._feed.write(schema, events.items())
        for row, values in rows.items():
            if op == "d":
                del self.truth[row]
            elif is_stored:
                self.truth[row] = {name.lower(): value for name, value in values.items()}


def violations(stage: Stage, registry: str, table_type: str, value: str) -> Iterator[str]:
    is_old = stage.release.startswith(("0.", "1.0."))
    lasting = columns.ORDINARY + ([] if is_old else columns.LOCAL_TIMES)
    job = Job(stage, registry, table_options(table_type, "version"), value)
    job.config["input"]["unwrap"] = "debezium" if value == "keyed-row" else "none"
    altered = [_DROPPED, _RENAMED, _RECASED]
    source = Source(job, lasting + altered, has_envelope=value == "keyed-row")
    # Clear the session's settings, because the job must apply them itself.
    use_settings(stage.spark, {})

    most = max(len(column.values) for column in lasting)
    source.send({f"{kind}{n}": source.row(n) for kind in ("kept", "changed") for n in range(most)})
    nulls = {c.name: None for c in lasting if c.field["type"][0] == "null"}
    source.send({"nulls": source.row(0) | nulls, "gone": source.row(0)})
    source.send({"null item": source.row(0) | {"an_array": ["a", None]}}, is_stored=not is_old)
    expected = {"null item": ("null_in_array", "an_array")} if is_old else {}
    misfits = {
        f"{column.name} {number}": source.row(0) | {column.name: misfit}
        for column in lasting
        for number, misfit in enumerate(column.misfits)
    }
    source.send(misfits, is_stored=False)
    expected |= {row: ("bad_value", row.split()[0]) for row in misfits}
    job.advance()

    source.columns = [*lasting, _RENAMED, _RECASED, _ADDED]
    source.send({f"changed{n}": source.row(n + 1) for n in range(most)})
    source.send({"gone": source.row(-1)}, op="d")
    job.advance()

    source.columns = [*lasting, _NEW_NAME, replace(_RECASED, name="Recased"), _ADDED]
    source.send({"changed0": source.row(1), "late": source.row(2)})
    # Only Debezium keeps column positions, so only its feed shows a new name as a rename.
    job.resume_at(_NEW_NAME.name if value == "keyed-row" else "Recased")
    job.advance()

    every = [*lasting, *altered, _ADDED, _NEW_NAME]
    rows = job.rows([column.read.format(column.name) for column in every])
    yield from (f"the row {row!r} is missing" for row in source.truth.keys() - rows.keys())
    yield from (f"the table should lack {row!r}" for row in rows.keys() - source.truth.keys())
    for row in rows.keys() & source.truth.keys():
        for column, found in zip(every, rows[row], strict=True):
            sent = source.truth[row].get(column.name)
            # Compare as text, so that one NaN equals another.
            if repr(found) != repr(None if sent is None else column.stored(sent)):
                yield f"{column.name} of {row!r} is {found!r:.80}, and was sent as {sent!r:.80}"
    letters = job.letters()
    for row in letters.keys() | expected.keys():
        (reason, why), (due, name) = letters.get(row, ("", "")), expected.get(row, ("none", ""))
        if reason != due or f'"{name}' not in why:
            yield f"the dead letter of {row!r} should be {due}, and is: {reason} {why}"
