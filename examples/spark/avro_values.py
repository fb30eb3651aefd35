"""Decodes Avro values in the framing of Confluent, Apicurio or AWS Glue."""

import uuid
import zlib
from collections.abc import Mapping

from pyspark.sql import Column
from pyspark.sql import functions as sql
from pyspark.sql.avro.functions import from_avro

import registries

# The headers that may hold the schema's id. Without one, the id is in a prefix of the value.
_ID_HEADERS = {
    "confluent": ["__value_schema_id"],
    "apicurio": ["apicurio.value.contentId", "apicurio.value.globalId"],
    "glue": [],
}
_PREFIX = "prefix"
_CONFLUENT_GUID = 1
_GLUE_ZLIB = 5


def header(name: str) -> Column:
    found = sql.filter("headers", lambda entry: entry.key == name)
    return sql.try_element_at(found, sql.lit(-1)).value


class Framing:
    def __init__(self, options: Mapping[str, str]) -> None:
        prefix = "lakekey.registry."
        self._registry = {
            k.removeprefix(prefix): v for k, v in options.items() if k.startswith(prefix)
        }
        self._kind = self._registry.get("kind", "confluent")
        if self._kind != "glue" and "url" not in self._registry:
            raise ValueError("give --registry for Avro, or --config for JSON")
        lengths = {"confluent": 5, "apicurio": 1 + int(self._registry.get("id_bytes", 8))}
        self._prefix_length = lengths.get(self._kind, 18)

    def label(self) -> Column:
        """Where a record names its schema, and those bytes: such as `prefix 0000000007`."""
        places = {name: header(name) for name in _ID_HEADERS[self._kind]}
        places[_PREFIX] = sql.substring("value", 1, self._prefix_length)
        return sql.coalesce(*(sql.concat(sql.lit(f"{n} "), sql.hex(b)) for n, b in places.items()))

    def decode(self, label: str) -> Column:
        """Decodes the values that have this label."""
        place, digits = label.split(" ")
        frame = bytes.fromhex(digits)
        datum = sql.expr(f"substring(value, {1 + len(frame) if place == _PREFIX else 1})")
        if self._kind == "glue" and frame[1] == _GLUE_ZLIB:
            # Spark may apply this before it has left out the records with other labels.
            is_packed = sql.substring("value", 2, 1) == sql.lit(frame[1:2])
            inflate = sql.udf(lambda packed: packed and zlib.decompress(packed), "binary")
            datum = inflate(sql.when(is_packed, datum))
        return from_avro(datum, self._schema(place, frame))

    def _schema(self, place: str, frame: bytes) -> str:
        if self._kind == "glue":
            return registries.glue(self._registry.get("region"), str(uuid.UUID(bytes=frame[2:])))
        url = self._registry["url"]
        if self._kind == "apicurio":
            stated = self._registry.get("use_id", "globalId")
            kind = stated if place == _PREFIX else place.removeprefix("apicurio.value.")
            return registries.apicurio(url, kind, int.from_bytes(frame, "big"))
        if frame[0] == _CONFLUENT_GUID:
            return registries.confluent(url, f"guids/{uuid.UUID(bytes=frame[1:])}")
        return registries.confluent(url, f"ids/{int.from_bytes(frame, 'big')}")
