"""Orders serialised by Confluent's client, each with the result expected from lakekey."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    header_schema_id_serializer,
    topic_subject_name_strategy,
)
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

Headers = list[tuple[str, str | bytes | None]]

ORDER_FIELDS: list[dict[str, object]] = [
    {"name": "id", "type": ["null", "long"]},
    {"name": "note", "type": "string"},
    {"name": "tags", "type": {"type": "map", "values": {"type": "array", "items": "int"}}},
    {"name": "country", "type": "string"},
    {"name": "created_at", "type": ["null", "long"]},
]
_COUNTRIES = ["IN", "US", "BR", "DE", "Côte d'Ivoire", "日本"]


@dataclass(frozen=True)
class Event:
    key: bytes
    value: bytes | None
    headers: Headers = field(default_factory=list)
    record_key: str = ""
    path: str = ""


def record_schema(name: str, fields: Sequence[Mapping[str, object]]) -> str:
    return json.dumps({"type": "record", "name": name, "namespace": "shop", "fields": fields})


class Orders:
    def __init__(
        self,
        registry: str,
        topic: str,
        fields: Sequence[Mapping[str, object]] = ORDER_FIELDS,
        *,
        references: Sequence[SchemaReference] = (),
        id_in_header: bool = False,
    ) -> None:
        self._topic = topic
        settings: dict[str, object] = {"subject.name.strategy": topic_subject_name_strategy}
        if id_in_header:
            settings["schema.id.serializer"] = header_schema_id_serializer
        schema = Schema(record_schema("Order", fields), "AVRO", list(references))
        client = SchemaRegistryClient({"url": registry})
        self._serialize = AvroSerializer(client, schema, conf=settings)

    def event(self, number: int, **overrides: object) -> Event:
        country = _COUNTRIES[number % len(_COUNTRIES)]
        created = datetime(2025, 3, 1, tzinfo=UTC) + timedelta(minutes=number * 97 % 20_000)
        order = {
            "id": number,
            "note": "leave it at the door " * 5,
            "tags": {"sizes": [number, 2], "none": []},
            "country": country,
            "created_at": int(created.timestamp()) * 1000,
        }
        headers: Headers = [("trace", b"\xff%d" % number), ("no-value", None)]
        context = SerializationContext(self._topic, MessageField.VALUE, headers)
        value = self._serialize(order | overrides, context)
        return Event(b"%d" % number, value, headers, str(number), f"{country}/{created:%Y/%m/%d}")

    def events(self, numbers: range, **overrides: object) -> list[Event]:
        return [self.event(number, **overrides) for number in numbers]
