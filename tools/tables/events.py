"""Reads a topic's events as a lake writer does: as flat rows, in batches."""

import io
import json
from dataclasses import dataclass
from functools import cache
from typing import Any

import fastavro
from confluent_kafka import Message

from tools import product
from tools.kafka.topics import Topics

Record = dict[str, Any]


@dataclass(frozen=True)
class Event:
    row: Record
    # The schema of the flat row.
    schema: Record
    # The events of one batch go into one commit.
    batch: int
    # The offset in the topic that the event was read from.
    offset: int
    # Only a dead letter has a reason.
    reason: str | None
    partition: int = 0

    @property
    def id(self) -> str:
        return str(self.row["id"])

    @property
    def age(self) -> int | None:
        """Returns the event's position in the source's history."""
        age: int | None = self.row.get("_event_lsn", self.row.get("version"))
        return age


def decode(message: Message, registry: str) -> Event | None:
    """None for a tombstone. An envelope is flattened as Hudi Streamer's Postgres source does it."""
    value, headers = message.value(), dict(message.headers() or [])
    if value is None:
        return None
    schema = _schema(registry, int.from_bytes(value[1:5]))
    record: Any = fastavro.schemaless_reader(io.BytesIO(value[5:]), schema, None)
    reason = headers.get("lakekey.error.reason")
    reason = reason.decode() if isinstance(reason, bytes) else None
    offset, partition = message.offset() or 0, message.partition() or 0
    if "before" not in record:
        return Event(record, schema, record.get("__batch", 0), offset, reason, partition)
    is_delete = record["op"] == "d"
    added = {"_event_lsn": record["source"]["lsn"], "_hoodie_is_deleted": is_delete}
    columns = [
        *schema["fields"][0]["type"][1]["fields"],
        {"name": "_event_lsn", "type": "long"},
        {"name": "_hoodie_is_deleted", "type": "boolean"},
    ]
    flat = {"type": "record", "name": "Row", "fields": columns}
    row = record["before" if is_delete else "after"] | added
    return Event(row, flat, record["source"]["txId"], offset, reason, partition)


@cache
def _schema(registry: str, schema_id: int) -> Record:
    schema: Record = json.loads(product.fetch(f"{registry}/schemas/ids/{schema_id}")["schema"])
    return schema


def latest_schema(registry: str, topic: str) -> Record:
    latest = product.fetch(f"{registry}/subjects/{topic}-value/versions/latest")
    return _schema(registry, int(latest["id"]))


class Reader:
    def __init__(self, topics: Topics, registry: str) -> None:
        self._topics, self._registry = topics, registry
        self._seen: set[tuple[str, int | None, int | None]] = set()

    def news(self, topic: str) -> list[Event]:
        """Returns the events added to the topic since the last call."""
        events = []
        for message in self._topics.read(topic):
            place = (topic, message.partition(), message.offset())
            if place not in self._seen and (event := decode(message, self._registry)):
                self._seen.add(place)
                events.append(event)
        return events
