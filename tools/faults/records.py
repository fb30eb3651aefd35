"""Numbered records. A record's content follows from its number, which is also its Kafka key."""

from dataclasses import dataclass

from tools.kafka import murmur2

INPUT_PARTITIONS = 8
OUTPUT_PARTITIONS = 6
SCHEMA = {
    "type": "record",
    "name": "Change",
    "fields": [
        {"name": "number", "type": "long"},
        {"name": "id", "type": ["null", "long"]},
        {"name": "country", "type": "string"},
        {"name": "created_at", "type": "long"},
    ],
}

_KEYS = 251
_BAD_EVERY = 97
_FLAWS = ["not_avro", "null_key", "seconds", "cut_short"]
_REASONS = ["bad_framing", "missing_key", "wrong_unit", "decode_error"]
_COUNTRIES = ["IN", "US", "BR", "DE", "JP"]
_MARCH_2025_MS = 1_740_787_200_000


@dataclass(frozen=True, slots=True)
class Record:
    value: bytes
    is_bad: bool
    # The headers that the output record must have. A dead letter has others as well.
    headers: dict[str, bytes]
    output_partition: int


def input_partition(number: int) -> int:
    return number % INPUT_PARTITIONS


def record(number: int, schema_id: int) -> Record:
    key = number % _KEYS
    country, day = _COUNTRIES[key % len(_COUNTRIES)], key % 28
    millis = _MARCH_2025_MS + day * 86_400_000
    kind = number // _BAD_EVERY % len(_FLAWS)
    flaw = _FLAWS[kind] if number % _BAD_EVERY == 0 else None

    value = b"\0" + schema_id.to_bytes(4) + _long(number)
    value += _long(0) if flaw == "null_key" else _long(1) + _long(key)
    value += _long(len(country)) + country.encode()
    value += _long(millis // 1000 if flaw == "seconds" else millis)
    if flaw == "not_avro":
        value = b'{"number": %d}' % number
    elif flaw == "cut_short":
        value = value[:-3]

    if flaw:
        headers = {
            "lakekey.error.reason": _REASONS[kind].encode(),
            "lakekey.source.partition": b"%d" % input_partition(number),
            "lakekey.source.offset": b"%d" % (number // INPUT_PARTITIONS),
        }
        return Record(value, True, headers, 0)
    path = f"{country}/2025/03/{day + 1:02}"
    headers = {"_hoodie_record_key": b"%d" % key, "_hoodie_partition_path": path.encode()}
    return Record(value, False, headers, murmur2.partition(path, OUTPUT_PARTITIONS))


def _long(number: int) -> bytes:
    rest, encoded = number << 1, bytearray()
    while rest >= 0x80:
        encoded.append(rest & 0x7F | 0x80)
        rest >>= 7
    return bytes([*encoded, rest])
