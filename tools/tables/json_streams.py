"""JSON and mended streams, written by the shipped Spark job, against a clean Avro stream."""

import base64
import json
import random
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

from pyspark.sql import functions as sql

import json_values
from tools import product
from tools.kafka.topics import unique
from tools.spark.session import read_properties
from tools.tables.events import Record
from tools.tables.job import Job
from tools.tables.plan import WRITE
from tools.tables.trial import Stage

_MARCH_1 = datetime(2026, 3, 1, tzinfo=UTC)
_PRICE = {"type": "bytes", "logicalType": "decimal", "precision": 20, "scale": 2}
_LINE = {"type": "record", "name": "Line", "fields": [{"name": "price", "type": _PRICE}]}
_TYPES: Record = {
    "id": "string",
    "country": ["null", "string"],
    "created_at": ["null", "long"],
    "updated_at": "long",
    "price": _PRICE,
    "day": {"type": "int", "logicalType": "date"},
    "paid_at": {"type": "long", "logicalType": "timestamp-millis"},
    "lines": {"type": "array", "items": _LINE},
    "_hoodie_is_deleted": "boolean",
}
_SCHEMA: Record = {
    "type": "record",
    "name": "Order",
    "fields": [{"name": name, "type": kind} for name, kind in _TYPES.items()],
}
# Spark cannot read a table whose time in the path has slashes.
_PATH = product.hudi_options("id", output_dateformat="yyyyMMdd")
_OPTIONS = {name: str(value) for name, value in _PATH.items()}
_OPTIONS[f"{WRITE}.precombine.field"] = "updated_at"
_COLUMNS = ["_hoodie_record_key", "_hoodie_partition_path", *_TYPES]


def _changes(seed: int) -> list[Record]:
    """Inserts, updates and deletes of 40 rows, whose times are whole seconds."""
    draw = random.Random(seed)
    start = int(_MARCH_1.timestamp()) * 1000
    changes = []
    for version in range(200):
        row = draw.randrange(40)
        price = Decimal(draw.randrange(-(10**19), 10**19) // 10 ** draw.randrange(20)).scaleb(-2)
        values = [
            f"r{row}",
            ["DE", "US", None][row % 3],
            start + row % 2 * 86_400_000,
            start + version * 1000,
            price,
            date(2026, 3, 1) - timedelta(days=version),
            _MARCH_1 + timedelta(milliseconds=version),
            [{"price": price}] * (version % 3),
            draw.random() < 0.15,
        ]
        changes.append(dict(zip(_TYPES, values, strict=True)))
    return changes


def _as_text(value: object) -> object:
    return value.isoformat() if isinstance(value, date) else str(value)


def _as_connect(value: object) -> object:
    if isinstance(value, Decimal):
        return base64.b64encode(int(value.scaleb(2)).to_bytes(9, signed=True)).decode()
    if isinstance(value, datetime):
        return round(value.timestamp() * 1000)
    assert isinstance(value, date)
    return (value - date(1970, 1, 1)).days


def _wrapped(row: Record) -> str:
    logical = "org.apache.kafka.connect.data"
    digits = {"scale": "2", "connect.decimal.precision": "20"}
    price = {"type": "bytes", "name": f"{logical}.Decimal", "parameters": digits}
    kinds: list[Record] = [
        *({"type": kind} for kind in ("string", "string", "int64", "int64")),
        price,
        {"type": "int32", "name": f"{logical}.Date"},
        {"type": "int64", "name": f"{logical}.Timestamp"},
        {"type": "array", "items": {"type": "struct", "fields": [price | {"field": "price"}]}},
        {"type": "boolean"},
    ]
    fields = [kind | {"field": name} for name, kind in zip(_TYPES, kinds, strict=True)]
    value = {"schema": {"type": "struct", "fields": fields}, "payload": row}
    return json.dumps(value, default=_as_connect, separators=(",", ":"))


def _in_mixed_units(changes: list[Record]) -> list[Record]:
    """A third of the events have both of their times in seconds, and a third in microseconds."""

    def rescaled(row: Record, factor: int) -> Record:
        return row | {name: row[name] * factor // 1000 for name in ("created_at", "updated_at")}

    return [rescaled(row, 1000 ** (number % 3)) for number, row in enumerate(changes)]


def _table(
    stage: Stage,
    registry: str,
    value: str,
    changes: list[Record],
    spell: Callable[[Record], str] | None,
) -> Record:
    """With no `spell`, the stream is Avro."""
    config: product.Config = {"hudi": {"writer": "spark"}}
    for field in ("created_at", "updated_at"):
        config[f"mend.{field}"] = {"units": ["seconds", "microseconds"]}
    if spell:
        config["input"] = {"format": "json"}
    if spell and spell is not _wrapped:
        file = stage.folder / f"{unique('order')}.avsc"
        file.write_text(json.dumps(_SCHEMA))
        config["input"]["schema"] = str(file)
    job = Job(stage, registry, _OPTIONS, value, config)
    for half in (changes[:100], changes[100:]):
        if spell:
            job.feed.write_values((row["id"], spell(row).encode()) for row in half)
        else:
            job.feed.write(_SCHEMA, [(row["id"], row) for row in half])
        job.advance()
    return job.rows(_COLUMNS)


def violations(stage: Stage, registry: str, value: str, seed: int) -> list[str]:
    clean = _changes(seed)
    mixed = _in_mixed_units(clean)
    expected = _table(stage, registry, value, clean, None)
    last = {row["id"]: row for row in clean}
    prices = {name: row["price"] for name, row in last.items() if not row["_hoodie_is_deleted"]}
    stored = {name: row[_COLUMNS.index("price")] for name, row in expected.items()}
    found = [] if stored == prices else ["the table of the clean Avro stream is not the source"]
    streams: dict[str, tuple[list[Record], Callable[[Record], str] | None]] = {
        "plain JSON": (clean, lambda row: json.dumps(row, default=_as_text)),
        "Connect's JSON in mixed units": (mixed, _wrapped),
        "Avro in mixed units": (mixed, None),
    }
    for name, (changes, spell) in streams.items():
        rows = _table(stage, registry, value, changes, spell)
        differing = (row for row in sorted(rows | expected) if rows.get(row) != expected.get(row))
        found += [f"{name}: {rows.get(row)} is not {expected.get(row)}" for row in differing]
    return found


# The ways in which producers write a value of each type, some of which Spark cannot read.
_NUMBERS = ["7", "-0", "2147483648", "1.0", "12.50", "1e3", '"7"', '"12.50"', "true", '"x"']
_TIMES = ['"2026-03-01"', '"2026-03-01T09:30:00.120Z"', '"2026-03-01 09:30"', "1772323200"]
_TIMES += ['"2026-03-01T09:30:00+0530"', '"2026-02-30"']
_SPELLINGS: list[tuple[object, list[str]]] = [
    *((kind, _NUMBERS) for kind in ("int", "long", "float", "double", "string", "boolean", _PRICE)),
    *((_TYPES[name], _TIMES) for name in ("day", "paid_at")),
]


def key_violations(stage: Stage) -> list[str]:
    """Compares `lakekey keys` with the keys that Hudi stores for what `from_json` reads."""
    fields = [{"name": f"c{n}", "type": ["null", kind]} for n, (kind, _) in enumerate(_SPELLINGS)]
    schema = stage.folder / "spellings.avsc"
    key_fields: list[Record] = [{"name": "id", "type": "long"}, *fields]
    schema.write_text(json.dumps({"type": "record", "name": "Row", "fields": key_fields}))
    cases = [(f"c{n}", text) for n, (_, texts) in enumerate(_SPELLINGS) for text in texts]
    lines = [f'{{"id": {number}, "{name}": {text}}}' for number, (name, text) in enumerate(cases)]
    data = stage.folder / "spellings.jsonl"
    data.write_text("\n".join(lines))
    options = {f"{WRITE}.recordkey.field": ",".join(str(field["name"]) for field in key_fields)}
    options |= {f"{WRITE}.precombine.field": "id"}
    config: product.Config = {
        "input": {"format": "json", "schema": str(schema)},
        "hudi": {"version": stage.release, "writer": "spark", "jvm_timezone": "UTC"},
        "hudi.options": dict(options),
    }
    answers = map(json.loads, stage.lakekey(config, "keys", str(data)).splitlines())
    printed = read_properties(stage.spark, stage.lakekey(config, "writer-config"))
    row = json_values.decode(stage.spark, sql.col("value"), printed)
    # By default Spark fails on the 30th of February, where it would otherwise give a null.
    table = stage.table(printed | {"spark.sql.legacy.timeParserPolicy": "CORRECTED"})
    table.write_frame(stage.spark.read.text(str(data)).select(row.alias("row")).select("row.*"))
    stored = {
        number: rest for number, *rest in table.select("id", "_hoodie_record_key", "struct(*)")
    }
    found = []
    for number, ((name, _), answer) in enumerate(zip(cases, answers, strict=True)):
        key, columns = stored[number]
        # lakekey holds back a value that Spark would turn into a null.
        expected = None if columns[name] is None else key
        if answer.get("record_key") != expected:
            found.append(
                f"{lines[number]} is {columns[name]!r} in Spark, and lakekey gives {answer}"
            )
    return found
