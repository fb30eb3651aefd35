"""A seeded history of a source table, and its changes as each kind of feed reports them."""

import random
from dataclasses import dataclass, replace

from tools.tables.events import Record

_MARCH_1 = 1_772_323_200_000
_GOOD_TIMES = [_MARCH_1, _MARCH_1 + 86_400_000]
# Null, a default, seconds for milliseconds, and the year 2100.
_BAD_TIMES = [None, 0, _MARCH_1 // 1000, 4_102_444_800_000]
# US is the column's default, so it is also Debezium's stand-in value in deletes.
_COUNTRIES = ["DE", "DE", "US", "US", None]
_ROWS = 100
_BATCHES = 3
_CHANGES_IN_A_BATCH = 130

_COLUMNS: list[Record] = [
    {"name": "id", "type": "string"},
    {"name": "country", "type": ["null", {"type": "string", "connect.default": "US"}]},
    {"name": "created_at", "type": ["null", "long"]},
    {"name": "status", "type": "string"},
    {"name": "tags", "type": {"type": "array", "items": ["null", "string"]}},
]
_ADDED_COLUMN: Record = {"name": "coupon", "type": ["null", "string"], "default": None}
# For each flat form: the column, its type, and its value in an upsert and in a delete.
_MARKERS: dict[str, tuple[str, str, object, object]] = {
    "is-deleted": ("_hoodie_is_deleted", "boolean", False, True),
    "dms": ("Op", "string", "U", "D"),
    "marker": ("__deleted", "string", "false", "true"),
}


@dataclass(frozen=True)
class Change:
    row: Record
    version: int | None
    batch: int
    is_delete: bool = False


class Source:
    def __init__(self, seed: str, *, keeps_order: bool) -> None:
        self._disorder = 0 if keeps_order else 0.05
        self._random = random.Random(seed)
        self._live: dict[str, Record] = {}
        self._version = 0
        self.truth: dict[str, str | None] = {}

    def ordinary(self) -> list[Change]:
        """Inserts, updates, moves, deletes, late and repeated events, and bad times."""
        changes: list[Change] = []
        for batch in range(_BATCHES):
            for _ in range(_CHANGES_IN_A_BATCH):
                if changes and self._random.random() < self._disorder:
                    changes.append(replace(self._random.choice(changes), batch=batch))
                    continue
                # An early change arrives ahead of some older ones.
                is_early = self._random.random() < 2 * self._disorder
                ahead = self._random.randrange(20) if is_early else 0
                change = self._change(f"r{self._random.randrange(_ROWS)}", batch)
                changes.insert(max(len(changes) - ahead, batch * _CHANGES_IN_A_BATCH), change)
        return changes

    def harmful(self, *, has_version: bool) -> list[Change]:
        """Changes that stop the writer or damage the table, and harmless ones around them."""
        batch = _BATCHES
        usual: Record = {"country": "DE", "created_at": _MARCH_1}
        harmless = [self._upsert(f"n{number}", batch, usual) for number in range(5)]
        harmful = [
            self._upsert("slash", batch, usual | {"country": "DE/"}),
            self._upsert("dot", batch, usual | {"country": "."}),
            self._upsert("scheme", batch, usual | {"country": "a:b"}),
            self._upsert("long-path", batch, usual | {"country": "0" * 126}),
            self._upsert("0" * 126, batch, usual),
            self._upsert("null-item", batch, usual | {"tags": ["red", None]}),
        ]
        if has_version:
            harmful += [self._upsert(row, batch, usual) for row in ("unordered", "unordered-gone")]
            harmful.append(replace(self._upsert("unordered", batch, usual), version=None))
            harmful.append(replace(self._delete("unordered-gone", batch), version=None))
        # Some damage shows only at the next commit.
        harmless += [self._upsert(f"n{number}", batch + 1, usual) for number in range(3)]
        return harmful + harmless

    def _change(self, row: str, batch: int) -> Change:
        choose, draw = self._random.choice, self._random.random()
        time = choose(_BAD_TIMES if self._random.random() < 0.2 else _GOOD_TIMES)
        if row not in self._live:
            return self._upsert(row, batch, {"country": choose(_COUNTRIES), "created_at": time})
        if draw < 0.3:
            return self._delete(row, batch)
        if draw < 0.4:
            return self._upsert(row, batch, {"country": choose(_COUNTRIES)})
        return self._upsert(row, batch, {"created_at": time} if draw < 0.6 else {})

    def _upsert(self, row: str, batch: int, columns: Record) -> Change:
        self._version += 1
        self.truth[row] = f"v{self._version}"
        before = self._live.get(row, {"id": row, "tags": ["red"]})
        self._live[row] = before | columns | {"status": self.truth[row]}
        return Change(self._live[row], self._version, batch)

    def _delete(self, row: str, batch: int) -> Change:
        self._version += 1
        self.truth[row] = None
        logged = self._live.pop(row)
        if self._random.random() < 0.5:
            country, time = self._random.choice([("US", 0), (None, None), ("", 0)])
            logged = {"id": row, "country": country, "created_at": time, "status": "", "tags": []}
        return Change(logged, self._version, batch, is_delete=True)


def schema(form: str, *, is_altered: bool) -> Record:
    """Returns the feed's schema. If `is_altered`, the row has one more column at its end."""
    last = [_ADDED_COLUMN] if is_altered else []

    def record(name: str, fields: list[Record]) -> Record:
        return {"type": "record", "name": name, "fields": fields}

    if form == "envelope":
        source = record("Source", [{"name": name, "type": "long"} for name in ("lsn", "txId")])
        types = {
            "before": ["null", record("Value", _COLUMNS + last)],
            "after": ["null", "Value"],
            "source": source,
            "op": "string",
        }
        return record("Envelope", [{"name": name, "type": kind} for name, kind in types.items()])
    marker, kind, _, _ = _MARKERS[form]
    added = {"version": ["null", "long"], "__batch": "int", marker: kind}
    of_feed: list[Record] = [{"name": name, "type": kind} for name, kind in added.items()]
    return record("Row", _COLUMNS + of_feed + last)


def as_record(change: Change, form: str) -> Record:
    if form == "envelope":
        return {
            "before": change.row if change.is_delete else None,
            "after": None if change.is_delete else change.row,
            "source": {"lsn": change.version, "txId": change.batch},
            "op": "d" if change.is_delete else "u",
        }
    marker, _, in_upsert, in_delete = _MARKERS[form]
    added = {"version": change.version, "__batch": change.batch}
    return change.row | added | {marker: in_delete if change.is_delete else in_upsert}
