"""Random JSON events for Hudi's own converter, with values spelled as producers really do."""

import base64
from collections.abc import Callable
from random import Random

_WRITE = "hoodie.datasource.write"
Spell = Callable[[Random], str]


def _whole(random: Random) -> str:
    ends = [0, 7, 2**31 - 1, 2**31, -(2**31) - 1, 2**63 - 1, 2**63, -(2**63), 10**25]
    return str(random.choice([*ends, *(random.randrange(-(10**n), 10**n) for n in range(1, 19))]))


def _fraction(random: Random) -> str:
    whole = random.choice([0, 1, 12, -3, random.randrange(10**6), random.randrange(10**17)])
    digits = random.choice(
        [".0", ".5", ".50", ".9", ".00", ".0000001", f".{random.randrange(100)}"]
    )
    return random.choice(
        ["-0.0", "-0", f"{whole}e{random.randint(-9, 9)}", *[f"{whole}{digits}"] * 7]
    )


def _number(random: Random) -> str:
    text = random.choice([_whole, _fraction])(random)
    return random.choice([text, text, text, f'"{text}"', f'"00{text}"', f'"+{text}"', f'" {text}"'])


def _text(random: Random) -> str:
    texts = [
        "a",
        "",
        "DE",
        "é😀",
        r"\u00e9\ud83d\ude00",
        r"a\"b\\c\/d",
        "a b",
        "true",
        "NaN",
        "x:1,y",
    ]
    return f'"{random.choice(texts)}"'


def _clock(random: Random) -> str:
    seconds = random.choice(["", ":00", ":59", ":07.5", ":07.120", ":07.123456", ":07.123456789"])
    return f"{random.randrange(24):02}:{random.randrange(60):02}{seconds}"


def _day(random: Random) -> str:
    year = random.choice([1969, 1970, 2024, 2026, 2026, 9999])
    return f"{year}-{random.randint(1, 12):02}-{random.randint(1, 31):02}"


def _time(random: Random) -> str:
    offset = random.choice(["", "", "Z", "Z", "+05:30", "-08:00", "+0530"])
    instant = f"{_day(random)}{random.choice('TT ')}{_clock(random)}{offset}"
    count = random.choice([20513, 1772323200, 1772323200120, 1772323200120456])
    spellings = [instant, instant, instant, _day(random), _clock(random), "01/03/2026", count]
    return random.choice([str(count), *(f'"{text}"' for text in spellings)])


def _decimal(random: Random) -> str:
    unscaled = random.randrange(-(10**9), 10**9) // 10 ** random.randrange(9)
    packed = unscaled.to_bytes(5, signed=True)
    digits = random.choice([f"{unscaled / 100:.2f}", f"{unscaled / 10:.1f}", str(unscaled)])
    quoted = [digits, base64.b64encode(packed).decode()]
    return random.choice([digits, digits, str(list(packed)), *(f'"{text}"' for text in quoted)])


def _logical(kind: str, name: str) -> dict[str, object]:
    return {"type": kind, "logicalType": name}


_DECIMAL = {"precision": 10, "scale": 2}
_SCALARS: list[tuple[object, Spell]] = [
    *((kind, _number) for kind in ("int", "long", "long", "float", "double", "string")),
    ("string", _text),
    ("boolean", lambda random: random.choice(["true", "false"])),
    ({"type": "enum", "symbols": ["a", "DE"]}, _text),
    (_logical("int", "date"), _time),
    (_logical("int", "time-millis"), _time),
    (_logical("long", "timestamp-millis"), _time),
    (_logical("long", "timestamp-micros"), _time),
    (_logical("long", "local-timestamp-millis"), _time),
    (_logical("long", "local-timestamp-micros"), _time),
    (_logical("long", "time-micros"), _time),
    (_logical("bytes", "decimal") | _DECIMAL, _decimal),
    (_logical("fixed", "decimal") | _DECIMAL | {"size": 5}, _decimal),
]
_ANY: list[Spell] = [_number, _text, _time, lambda _: "true"]


def case(random: Random, name: str, release: str, count: int) -> dict[str, object]:
    """A key, a partition field inside a record, and a column that is neither."""
    columns = {column: random.choice(_SCALARS) for column in ("id", "part", "other")}

    def field(column: str) -> dict[str, object]:
        kind = columns[column][0]
        if isinstance(kind, dict) and kind["type"] in ("enum", "fixed"):
            kind = kind | {"name": f"{column}_type"}
        return {"name": column, "type": random.choice([kind, ["null", kind], [kind, "null"]])}

    def member(column: str) -> list[str]:
        draw = random.random()
        value = (columns[column][1] if draw > 0.12 else random.choice(_ANY))(random)
        return [] if draw < 0.02 else [f'"{column}": {"null" if draw < 0.04 else value}']

    def event() -> str:
        members = [*member("id"), *member("other"), f'"inner":{{{"".join(member("part"))}}}']
        members += ['"unknown":[{"id":1}]'] * (random.random() < 0.2)
        random.shuffle(members)
        return f"{{{random.choice([',', ' , ']).join(members)}}}"

    inner = {"type": "record", "name": "Inner", "fields": [field("part")]}
    fields = [field("id"), {"name": "inner", "type": inner}, field("other")]
    return {
        "name": name,
        "version": release,
        "options": {
            f"{_WRITE}.recordkey.field": "id",
            f"{_WRITE}.partitionpath.field": "inner.part",
        },
        "schema": {"type": "record", "name": "Row", "fields": fields},
        "json": [event() for _ in range(count)],
    }
