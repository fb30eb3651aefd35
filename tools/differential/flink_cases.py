"""Random cases for Flink: a flat table of the types that its SQL can declare."""

import base64
from random import Random

from tools.differential import columns, times
from tools.differential.cases import CLASSES, WRITE
from tools.differential.columns import Column, sized, varint

# The Flink writer that can be run is older than any release lakekey supports, so lakekey uses the
# next release.
NEAREST = "0.14.0"
TIME = "hoodie.deltastreamer.keygen.timebased."
FORMATS = ["yyyy-MM-dd", "yyyy/MM/dd/HH", "yyyyMM", "'day='yyyy-MM-dd HH:mm"]
FIRST_MS, LAST_MS = -2_000_000_000_000, 4_000_000_000_000


def _column(random: Random, name: str, kind: str) -> Column:
    def millis() -> int:
        step = random.choice([1, 1, 1000, 60_000])
        return random.randrange(FIRST_MS, LAST_MS) // step * step

    def micros() -> int:
        return millis() * 1000 + random.choice([0, random.randrange(1000)])

    def unscaled() -> bytes:
        return sized(columns.integer(random, 60).to_bytes(8, "big", signed=True))

    scale = random.choice([0, 2, 6, 10, 18])
    decimal = {"type": "bytes", "logicalType": "decimal", "precision": 20, "scale": scale}
    enum = {"type": "enum", "name": name, "symbols": ["A", "b_1"]}
    column = {
        "string": columns.string(random),
        "int": Column("int", lambda: varint(columns.integer(random, 32))),
        "long": Column("long", lambda: varint(millis())),
        "boolean": Column("boolean", lambda: bytes([random.randrange(2)])),
        "double": Column("double", lambda: columns.real(random, "d")),
        "bytes": Column("bytes", lambda: sized(random.randbytes(3))),
        "fixed": Column({"type": "fixed", "name": name, "size": 2}, lambda: random.randbytes(2)),
        "enum": Column(enum, lambda: varint(random.randrange(2))),
        "decimal": Column(decimal, unscaled),
        "date": Column(
            {"type": "int", "logicalType": kind}, lambda: varint(millis() // times.DAY_MS)
        ),
        "timestamp-millis": Column({"type": "long", "logicalType": kind}, lambda: varint(millis())),
        "timestamp-micros": Column({"type": "long", "logicalType": kind}, lambda: varint(micros())),
    }[kind]
    return columns.union(random, [columns.NULL, column]) if random.random() < 0.4 else column


def case(random: Random, name: str, operation: str, records: int) -> dict[str, object]:
    options = {"write.operation": operation}
    by_rows = operation == "bulk_insert"
    if random.random() < 0.3:
        options = {"write.operation": "insert", "write.insert.cluster": str(not by_rows).lower()}
    flags = ["hive_style_partitioning", "partitionpath.urlencode"]
    flag = "keygenerator.consistent.logical.timestamp.enabled"
    options |= {WRITE + option: "true" for option in [*flags, flag] if random.random() < 0.35}
    if random.random() < 0.4:
        options["write.partition.format"] = random.choice(FORMATS)

    plain = ["string", "string", "int", "long", "boolean", "double", "bytes", "fixed", "enum"]
    plain += ["decimal", "decimal", "date", "date"]
    instants = ["timestamp-millis", "timestamp-millis", "timestamp-micros"]
    # Without the flag, RowDataKeyGen's text for a timestamp in a key changed after 0.13.0.
    in_keys = plain if by_rows and WRITE + flag not in options else plain + instants
    keys = random.choices(in_keys, k=random.choice([1, 1, 2]))
    paths = random.choices(plain + instants * 2, k=random.choice([0, 1, 1, 1, 2]))

    kinds = ["COMPLEX", "NON_PARTITION", "GLOBAL_DELETE"]
    if len(keys) == len(paths) == 1:
        kinds += ["SIMPLE", "TIMESTAMP", "TIMESTAMP", "TIMESTAMP"]
    if random.random() < 0.35:
        kind = random.choice(kinds)
        options[WRITE + "keygenerator.class"] = f"org.apache.hudi.keygen.{CLASSES[kind]}"
        if kind == "TIMESTAMP":
            paths = [random.choice(["long", "int", "date", "decimal", *instants])]
            options[TIME + "timestamp.type"] = random.choice(["EPOCHMILLISECONDS", "SCALAR"])
            options[TIME + "timestamp.scalar.time.unit"] = "microseconds"
            options[TIME + "output.dateformat"] = random.choice(FORMATS)
    if random.random() < 0.15:
        options[TIME + random.choice(["timezone", "output.timezone"])] = "GMT+8:00"

    fields = {f"f{i}": _column(random, f"Named{i}", kind) for i, kind in enumerate(keys + paths)}
    options[WRITE + "recordkey.field"] = ",".join(list(fields)[: len(keys)])
    options[WRITE + "partitionpath.field"] = ",".join(list(fields)[len(keys) :])
    avro = columns.container(columns.record("Event", fields), records)
    return {
        "name": name,
        "version": NEAREST,
        "writer": "flink",
        "jvm_timezone": random.choice(times.JVM_ZONES),
        "options": options,
        "avro": base64.b64encode(avro).decode(),
    }
