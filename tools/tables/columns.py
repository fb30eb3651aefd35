"""Every Avro and Debezium type, with its extreme values."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from tools.tables.events import Record

_INT, _LONG = 2**31, 2**63
_MOST_MILLIS = _LONG // 1000
_YEAR_1_DAYS = -719_162
_YEAR_1_MILLIS = _YEAR_1_DAYS * 86_400_000
# What Debezium makes of PostgreSQL's -infinity and infinity, in any unit.
_INFINITIES = [-9_223_372_036_832_400_000, 9_223_372_036_825_200_000]
_INTS = [-_INT, 0, _INT - 1]
_LONGS = [-_LONG, *_INFINITIES, _LONG - 1]
_TEXTS = ["", "\0", "é😀", "z" * 70_000]
_BYTES = [b"", b"\xff\x00", b"\x7f" * 300]


@dataclass(frozen=True)
class Column:
    name: str
    kind: Any
    # The first value is the least, and the last is the greatest.
    values: Sequence[Any]
    # The values that no table can store.
    misfits: Sequence[Any] = ()
    # Spark's SQL for the stored value, and what it must give for a value that was sent.
    read: str = "{}"
    stored: Callable[[Any], Any] = lambda value: value

    @property
    def field(self) -> Record:
        """Returns the Avro field, made optional unless its type is already a union."""
        is_whole = isinstance(self.kind, list) or self.kind == "null"
        return {"name": self.name, "type": self.kind if is_whole else ["null", self.kind]}


def record(name: str, /, **fields: object) -> Record:
    listed = [{"name": field, "type": kind} for field, kind in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


def _logical(kind: str, name: str) -> Record:
    return {"type": kind, "logicalType": name}


def _array(items: object) -> Record:
    return {"type": "array", "items": items}


def _fixed(name: str, size: int) -> Record:
    return {"type": "fixed", "name": name, "size": size}


def _decimal(name: str, precision: int, scale: int, size: int | None = None) -> Column:
    def encode(unscaled: int) -> bytes:
        return unscaled.to_bytes(size or unscaled.bit_length() // 8 + 1, signed=True)

    kind = _fixed(f"Of_{name}", size) if size else {"type": "bytes"}
    limit = 10**precision
    return Column(
        name,
        kind | {"logicalType": "decimal", "precision": precision, "scale": scale},
        [encode(1 - limit), encode(0), encode(limit - 1)],
        [encode(limit), encode(-limit), *([] if size else [b""])],
        "cast({} as string)",
        lambda value: format(Decimal(f"{int.from_bytes(value, signed=True)}e-{scale}"), "f"),
    )


def _named(column: Column, name: str) -> Column:
    """The column as Kafka Connect's converter declares it."""
    kind = {"type": column.kind} if isinstance(column.kind, str) else column.kind
    short = name.removeprefix("io.").removeprefix("org.apache.kafka.").replace(".", "_").lower()
    return replace(column, name=short, kind=kind | {"connect.name": name})


_int, _long = Column("an_int", "int", _INTS), Column("a_long", "long", _LONGS)
_text, _bytes = Column("a_string", "string", _TEXTS), Column("some_bytes", "bytes", _BYTES)
_date = Column(
    "a_date",
    _logical("int", "date"),
    # The third value is one of the ten days skipped at the switch to the Gregorian calendar.
    [-_INT, _YEAR_1_DAYS, -141_430, _INT - 1],
    read="unix_date({})",
)
_time = Column("time_millis", _logical("int", "time-millis"), _INTS)
_millis = Column(
    "millis",
    _logical("long", "timestamp-millis"),
    [-_MOST_MILLIS, _YEAR_1_MILLIS, 0, _MOST_MILLIS],
    [*_INFINITIES, _MOST_MILLIS + 1],
    "unix_millis({})",
)
_micros = Column(
    "micros",
    _logical("long", "timestamp-micros"),
    [-_LONG, _YEAR_1_MILLIS * 1000, *_INFINITIES, _LONG - 1],
    read="unix_micros({})",
)
_shapes: list[Record] = [{"wkb": b"", "srid": None}, {"wkb": b"\x01" * 21, "srid": 4326}]
_DEBEZIUM = {
    "io.debezium.time": [
        *((_int, name) for name in ("Date", "Time", "Year")),
        *((_long, name) for name in ("MicroTime", "NanoTime", "MicroDuration", "NanoDuration")),
        *((_long, name) for name in ("Timestamp", "MicroTimestamp", "NanoTimestamp")),
        *((_text, name) for name in ("ZonedTime", "ZonedTimestamp", "Interval")),
        *((_text, name) for name in ("IsoDate", "IsoTime", "IsoTimestamp")),
    ],
    "io.debezium.data": [
        *((_text, name) for name in ("Json", "Xml", "Uuid", "Enum", "EnumSet", "Ltree")),
        (_bytes, "Bits"),
        (
            Column(
                "",
                record("VariableScaleDecimal", scale="int", value="bytes"),
                [{"scale": -_INT, "value": b""}, {"scale": _INT - 1, "value": b"\x7f" * 99}],
            ),
            "VariableScaleDecimal",
        ),
        (Column("", _array("double"), [[], [math.nan, math.inf]]), "DoubleVector"),
        (Column("", _array("float"), [[], [0.5]]), "FloatVector"),
        (
            Column(
                "",
                record(
                    "Sparse",
                    dimensions="int",
                    vector=_array(record("Entry", key="int", value="double")),
                ),
                [
                    {"dimensions": 0, "vector": []},
                    {"dimensions": 9, "vector": [{"key": 1, "value": 0.5}]},
                ],
            ),
            "SparseDoubleVector",
        ),
    ],
    "io.debezium.data.geometry": [
        *(
            (Column("", record(name, wkb="bytes", srid=["null", "int"]), _shapes), name)
            for name in ("Geometry", "Geography")
        ),
        (
            Column(
                "",
                record(
                    "Point", x="double", y="double", wkb=["null", "bytes"], srid=["null", "int"]
                ),
                [{"x": -math.inf, "y": math.nan} | shape for shape in _shapes],
            ),
            "Point",
        ),
    ],
    "org.apache.kafka.connect.data": [
        (_date, "Date"),
        (_time, "Time"),
        (_millis, "Timestamp"),
        (_decimal("", 10, 2), "Decimal"),
    ],
}

SCALARS = [
    Column("a_boolean", "boolean", [False, True]),
    _int,
    _long,
    Column("a_float", "float", [-math.inf, math.nan, -0.0, 2.0**-149, math.inf]),
    Column("a_double", "double", [-math.inf, math.nan, -0.0, 5e-324, math.inf]),
    _text,
    _bytes,
    Column("a_fixed", _fixed("Two", 2), [b"\0\0", b"\xff\xff", b"\x7f\x7f"]),
    Column("an_enum", {"type": "enum", "name": "Grade", "symbols": ["A", "Z"]}, ["A", "Z"]),
    Column("a_uuid", _logical("string", "uuid"), ["", "no uuid"]),
    Column(
        "a_duration", _fixed("Span", 12) | {"logicalType": "duration"}, [bytes(12), b"\x7f" * 12]
    ),
    _date,
    _time,
    Column("time_micros", _logical("long", "time-micros"), _LONGS),
    _millis,
    _micros,
    Column("nanos", _logical("long", "timestamp-nanos"), _LONGS),
    _decimal("decimal_18", 18, 0),
    _decimal("decimal_38", 38, 5),
    _decimal("fixed_decimal", 5, 2, size=20),
]
NESTED = [
    Column(
        "a_record", record("Pair", a="int", b="string"), [{"a": 0, "b": ""}, {"a": 1, "b": "z"}]
    ),
    Column("an_array", _array(["null", "string"]), [[], ["a", "b"]]),
    Column("a_map", {"type": "map", "values": ["null", "long"]}, [{}, {"": None, "a": 1}]),
    Column("arrays", _array(_array("int")), [[], [[], [1]]]),
    Column("widened", ["null", "int", "long"], [-_INT, _LONG - 1]),
    Column("text_first", ["string", "int"], ["a", 1], stored=str),
    Column(
        "lines",
        _array(record("Line", note="string", at=_millis.kind)),
        [[{"note": "", "at": at}] for at in _millis.values],
        [[{"note": "", "at": 0}, {"note": "", "at": _INFINITIES[1]}]],
        "transform({}, line -> unix_millis(line.at))",
        lambda lines: [line["at"] for line in lines],
    ),
]
OF_DEBEZIUM = [
    _named(column, f"{package}.{name}")
    for package, columns in _DEBEZIUM.items()
    for column, name in columns
]
# Every Hudi release can store these columns.
ORDINARY = SCALARS + NESTED + OF_DEBEZIUM

LOCAL_TIMES = [
    replace(
        column,
        name=f"local_{column.name}",
        kind=_logical("long", f"local-timestamp-{column.name}"),
        read=column.read.format("cast({} as timestamp)"),
    )
    for column in (_millis, _micros)
]
_cents, _rate = _decimal("", 5, 2).kind, _decimal("", 9, 4).kind
_namesakes = {"d": b"\1", "e": {"d": b"\1"}}
# At least one Hudi release fails on each of these columns.
AWKWARD = [
    *LOCAL_TIMES,
    Column("only_null", "null", [None]),
    Column("empty", record("Empty"), [{}]),
    Column("recursive", record("Node", next=["null", "Node"]), [{"next": None}]),
    Column("number_first", ["null", "int", "string"], [1, "a"]),
    Column("long_or_double", ["long", "double"], [1, 2.5]),
    Column("record_or_text", ["null", "string", record("Inner", a="int")], ["a", {"a": 1}]),
    Column("text_or_enum", ["string", {"type": "enum", "name": "One", "symbols": ["A"]}], ["a"]),
    _decimal("decimal_39", 39, 0),
    Column("twins", record("Twins", a="int", A="int"), [{"a": 1, "A": 2}]),
    Column("named_as_its_record", record("Money", x=_cents), [{"x": b"\1"}]),
    Column("unlike_namesakes", record("Two", d=_cents, e=record("Rate", d=_rate)), [_namesakes]),
    Column("like_namesakes", record("Two", d=_cents, e=record("Fee", d=_cents)), [_namesakes]),
    Column("singles", _array(record("Single", a="int")), [[{"a": 1}]]),
]
# Debezium's types are left out, since they differ from these only by a name that Spark ignores.
ORDERING = SCALARS + LOCAL_TIMES + NESTED[:3]
