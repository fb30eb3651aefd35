"""A seeded source table with moves, key-only deletes and times in the wrong unit."""

import random
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal

from tools.tables.events import Record

_MARCH_1 = 1_772_323_200_000
_ADDRESS = {"type": "record", "name": "Address", "fields": [{"name": "city", "type": "string"}]}
_TYPES: dict[str, object] = {
    "country": "string",
    "created_at": "long",
    "version": "long",
    "status": "string",
    "price": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2},
    "paid_at": {"type": "long", "logicalType": "timestamp-millis"},
    "due": {"type": "int", "logicalType": "date"},
    "token": "bytes",
    "tags": {"type": "array", "items": "string"},
    "address": _ADDRESS,
}
ROW: Record = {
    "type": "record",
    "name": "Value",
    "fields": [
        {"name": "id", "type": "string"},
        *({"name": name, "type": ["null", kind], "default": None} for name, kind in _TYPES.items()),
    ],
}
_POSITION = [{"name": name, "type": "long"} for name in ("lsn", "txId")]
ENVELOPE: Record = {
    "type": "record",
    "name": "Envelope",
    "fields": [
        {"name": "before", "type": ["null", ROW]},
        {"name": "after", "type": ["null", "Value"]},
        {"name": "source", "type": {"type": "record", "name": "Source", "fields": _POSITION}},
        {"name": "op", "type": "string"},
    ],
}


@dataclass(frozen=True)
class Change:
    id: str
    position: int
    # None for a delete, which has only its key.
    row: Record | None

    def envelope(self) -> Record:
        return {
            "before": None if self.row else {"id": self.id},
            "after": self.row,
            "source": {"lsn": self.position, "txId": 0},
            "op": "u" if self.row else "d",
        }


class Source:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._position = 0
        # The live rows, with their times in milliseconds.
        self.rows: dict[str, Record] = {}
        self.deleted: set[str] = set()

    def changes(self, prefix: str, count: int, *, deletes: bool) -> list[Change]:
        """Changes to 40 rows whose ids start with `prefix`."""
        ids = [f"{prefix}{self._random.randrange(40)}" for _ in range(count)]
        return [self._change(row, deletes and self._random.random() < 0.25) for row in ids]

    def _change(self, row: str, is_delete: bool) -> Change:
        self._position += 1
        number = self._position
        if is_delete and self.rows.pop(row, None) is not None:
            self.deleted.add(row)
            return Change(row, number, None)
        self.deleted.discard(row)
        self.rows[row] = {
            "id": row,
            "country": self._random.choice(["DE", "DE", "US"]),
            "created_at": _MARCH_1,
            "version": number,
            "status": f'"é" {number}',
            "price": Decimal(number - 50) / 4,
            "paid_at": datetime.fromtimestamp(_MARCH_1 // 1000 + number / 8, UTC),
            "due": date(2026, 4, 1 + number % 28),
            "token": bytes([number % 256, 255]),
            "tags": [str(number), "red"],
            "address": {"city": f"c{number}"} if number % 3 else None,
        }
        in_seconds = {"created_at": _MARCH_1 // 1000} if self._random.random() < 0.2 else {}
        return Change(row, number, self.rows[row] | in_seconds)
