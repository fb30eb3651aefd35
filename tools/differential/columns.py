"""Avro types, each with a way to write a random value of it."""

import json
import struct
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

WORDS = [
    *("", "", " ", "a", "IN", "order-17", "__null__", "__empty__", "__HIVE_DEFAULT_PARTITION__"),
    *("2026-01-05", "2026-06-18", "a--b", "-5", "a-.-b", "..", "a/b", "10:11:12", "x,y", "19000"),
    *("é", "日本", "😀", "%2F", "urn:a,b", "f0:1", ",f1:", "f2:__null__,"),
]
CHARACTERS = "ab01--..,,::/ =%é😀" + "".join(map(chr, range(128)))
BROKEN_UTF8 = b"a\x80\xa0\xbf\xc0\xc2\xe0\xe2\xed\xed\xf0\x9f\x90\xf4\xff"


@dataclass(frozen=True)
class Column:
    schema: object
    write: Callable[[], bytes]


def varint(number: int) -> bytes:
    rest = (number << 1) ^ (number >> 63)
    out = bytearray()
    while rest > 127:
        out.append(rest & 127 | 128)
        rest >>= 7
    out.append(rest)
    return bytes(out)


def sized(data: bytes) -> bytes:
    return varint(len(data)) + data


def container(root: Column, count: int) -> bytes:
    marker = b"lakekey.differs?"
    header = varint(1) + sized(b"avro.schema") + sized(json.dumps(root.schema).encode()) + varint(0)
    block = varint(count) + sized(b"".join(root.write() for _ in range(count)))
    return b"Obj\x01" + header + marker + block + marker


def record(name: str, fields: dict[str, Column]) -> Column:
    listed = [{"name": field, "type": column.schema} for field, column in fields.items()]
    writers = [column.write for column in fields.values()]
    schema = {"type": "record", "name": name, "fields": listed}
    return Column(schema, lambda: b"".join([write() for write in writers]))


NULL = Column("null", bytes)


def union(random: Random, branches: list[Column]) -> Column:
    choices = [i for i, branch in enumerate(branches) for _ in range(1 if branch is NULL else 6)]

    def write() -> bytes:
        index = random.choice(choices)
        return varint(index) + branches[index].write()

    return Column([branch.schema for branch in branches], write)


def maybe_in_union(random: Random, column: Column) -> Column:
    other = Column("boolean", lambda: b"\x01") if column.schema != "boolean" else string(random)
    if column.schema != "string" and random.random() < 0.5:
        other = string(random)
    shapes = [[NULL, column], [column, NULL], [column, other], [other, column], [column]]
    shapes.append([NULL, column, other])
    if random.random() < 0.6:
        return column
    return union(random, random.choices(shapes, [30, 15, 2, 1, 1, 1])[0])


def widening_union(random: Random, bits: int) -> Column:
    whole = [Column("int", lambda: varint(integer(random, 32)))]
    whole.append(Column("long", lambda: varint(integer(random, bits))))
    reals = [Column("float", lambda: real(random, "f"))]
    reals.append(Column("double", lambda: real(random, "d")))
    branches = (random.choice([whole, reals]) if bits == 64 else whole) + random.choice(
        [[], [NULL]]
    )
    random.shuffle(branches)
    return union(random, branches)


def integer(random: Random, bits: int) -> int:
    if random.random() < 0.05:
        return random.choice([0, 1, -1, (1 << bits - 1) - 1, -(1 << bits - 1)])
    return random.getrandbits(random.randrange(1, bits)) * random.choice([1, 1, -1])


def real(random: Random, code: str) -> bytes:
    """Encodes a float or a double, often one that Java prints in an unusual way."""
    size = struct.calcsize(code)
    reach = 30 if size == 4 else 290
    match random.randrange(6):
        case 0:
            return random.randbytes(size)
        case 1:
            number = float(f"{random.randrange(-99, 1000)}e{random.randint(-reach, reach)}")
        case 2:
            number = float(f"{random.randrange(10**6)}e{random.randint(-9, 22)}")
        case 3:
            number = 2.0 ** random.randint(-150 if size == 4 else -1075, reach * 3)
        case 4:
            number = integer(random, 64) * 2.0 ** random.randint(-30, 25)
        case _:
            special = [0.0, -0.0, 1e7, 1e-3, float("inf"), float("nan"), 5e-324, 1e-44]
            number = random.choice([*special, *(random.uniform(-1e4, 1e4) for _ in range(4))])
    return struct.pack(f"<{code}", number)


def string(random: Random) -> Column:
    def write() -> bytes:
        kind = random.random()
        if kind < 0.5:
            return sized(random.choice(WORDS).encode())
        if kind < 0.93:
            return sized("".join(random.choices(CHARACTERS, k=random.randrange(1, 9))).encode())
        return sized(bytes(random.choices(BROKEN_UTF8, k=random.randrange(1, 7))))

    return Column("string", write)


def decimal(random: Random, name: str, unscaled: Callable[[int], int]) -> Column:
    """Makes a decimal column, at times with an invalid precision. `unscaled` takes the scale."""
    scale = random.choice([0, 0, 2, 3, 6, 7, 8, 10, 18, 40])
    precision = scale + random.choice([1, 5, 9, 20, 20, 20, -1])
    schema = {"logicalType": "decimal", "precision": precision, "scale": scale}
    size = random.choice([0, 0, 4, 9, 16, 30])

    def write() -> bytes:
        number = unscaled(scale)
        length = size or (number.bit_length() // 8 + 1 if random.random() < 0.98 else 0)
        data = (number % (1 << 8 * length)).to_bytes(length, "big")
        return data if size else sized(data)

    base = {"type": "fixed", "name": name, "size": size} if size else {"type": "bytes"}
    return Column(base | schema, write)


def scalar(random: Random, name: str, instant_ms: Callable[[], int]) -> Column:
    """Picks any type that a key field may have. `name` is used for named Avro types."""

    def number(base: str, logical: str, value: Callable[[], int]) -> Column:
        schema = {"type": base, "logicalType": logical} if logical else base
        return Column(schema, lambda: varint(value()))

    def micros() -> int:
        return (instant_ms() * 1000 + random.randrange(1000) + 2**63) % 2**64 - 2**63

    size = random.randrange(5)
    enum = {"type": "enum", "name": name, "symbols": ["A", "b_1", "__null__"]}
    unused = random.choice(["time-micros", "local-timestamp-millis", "timestamp-nanos", "date"])
    makers: list[Callable[[], Column]] = [
        *[lambda: string(random)] * 7,
        lambda: number("int", random.choice(["", "timestamp-millis"]), lambda: integer(random, 32)),
        lambda: number("long", random.choice(["", "", unused]), lambda: integer(random, 64)),
        lambda: number("int", "date", lambda: integer(random, random.choice([16, 23, 32]))),
        lambda: number("long", "timestamp-millis", instant_ms),
        lambda: number("long", "timestamp-micros", micros),
        lambda: Column("boolean", lambda: bytes([random.randrange(2)])),
        lambda: Column("float", lambda: real(random, "f")),
        lambda: Column("double", lambda: real(random, "d")),
        lambda: Column("bytes", lambda: sized(random.randbytes(random.randrange(5)))),
        lambda: Column(
            {"type": "fixed", "name": name, "size": size}, lambda: random.randbytes(size)
        ),
        lambda: Column(enum, lambda: varint(random.randrange(3))),
        lambda: decimal(random, name, lambda _: integer(random, random.choice([12, 64, 200]))),
    ]
    return random.choice(makers)()
