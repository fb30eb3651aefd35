"""Writes records in Confluent's framing."""

import io
import zlib
from collections.abc import Iterable

import fastavro
from confluent_kafka import Producer

from tools import product
from tools.kafka.maven import ToolError
from tools.kafka.topics import Topics, unique
from tools.tables.events import Record

_PARTITIONS = 2


class Feed:
    """A new input topic, in which all events of a row go to one partition."""

    def __init__(self, topics: Topics, registry: str) -> None:
        self._broker, self._registry = topics.broker, registry
        self.topic = topics.create(unique("changes"), _PARTITIONS)

    def write(self, schema: Record, records: Iterable[tuple[str, Record | None]]) -> None:
        """`records` are pairs of a row's id and its record, which is None for a tombstone."""
        frame = b"\0" + product.register(self._registry, f"{self.topic}-value", schema).to_bytes(4)

        def framed(record: Record) -> bytes:
            datum = io.BytesIO()
            fastavro.schemaless_writer(datum, schema, record)
            return frame + datum.getvalue()

        self.write_values((row, framed(record) if record else None) for row, record in records)

    def write_values(self, values: Iterable[tuple[str, bytes | None]]) -> None:
        producer = Producer({"bootstrap.servers": self._broker, "enable.idempotence": True})
        for row, value in values:
            key = row.encode()
            producer.produce(self.topic, value, key, partition=zlib.crc32(key) % _PARTITIONS)
        if producer.flush(60):
            raise ToolError("the broker did not take the records")
