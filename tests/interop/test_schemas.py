import json
from pathlib import Path

import fastavro
import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.serialization import MessageField, SerializationContext

from tests.interop.events import ORDER_FIELDS, Orders, record_schema
from tests.interop.pipeline import Pipeline
from tools.kafka.topics import unique

# A new field and then the old ones reordered, so that the first schema's plan would misread it.
LATER_FIELDS: list[dict[str, object]] = [
    {"name": "channel", "type": "string", "default": "web"},
    *reversed(ORDER_FIELDS),
]


@pytest.mark.parametrize("id_in_header", [False, True])
def test_two_schemas_share_a_topic(pipeline: Pipeline, registry: str, id_in_header: bool) -> None:
    writers = [
        Orders(registry, pipeline.input, fields, id_in_header=id_in_header)
        for fields in (ORDER_FIELDS, LATER_FIELDS)
    ]
    events = [writers[number % 2].event(number, channel="app") for number in range(200)]
    ids = {dict(event.headers).get("__value_schema_id") for event in events}
    # An id in a header is 17 bytes: a version byte and a GUID.
    assert [len(found) for found in ids if found] == ([17, 17] if id_in_header else [])
    pipeline.send(events)
    pipeline.run_until_end()

    pipeline.assert_delivered(events)
    deserialize = AvroDeserializer(
        SchemaRegistryClient({"url": registry}), conf={"subject.name.strategy.type": "TOPIC"}
    )
    for message in pipeline.topics.read(pipeline.output):
        context = SerializationContext(pipeline.output, MessageField.VALUE, message.headers())
        assert deserialize(message.value(), context)["id"] == int(message.key() or b"")


def test_references_are_followed_through_two_levels(pipeline: Pipeline, registry: str) -> None:
    client = SchemaRegistryClient({"url": registry})

    def referable(name: str, fields: dict[str, str], *uses: SchemaReference) -> SchemaReference:
        subject = unique(name)
        text = record_schema(name, [{"name": n, "type": kind} for n, kind in fields.items()])
        client.register_schema(subject, Schema(text, "AVRO", list(uses)))
        return SchemaReference(f"shop.{name}", subject, 1)

    address = referable("Address", {"city": "string"})
    customer = referable("Customer", {"home": "shop.Address", "name": "string"}, address)
    fields: list[dict[str, object]] = [{"name": "customer", "type": "shop.Customer"}, *ORDER_FIELDS]
    orders = Orders(registry, pipeline.input, fields, references=[customer])
    events = orders.events(range(50), customer={"home": {"city": "Pune"}, "name": "A"})
    pipeline.send(events)
    pipeline.run_until_end()

    pipeline.assert_delivered(events)


def test_confluents_client_can_use_the_sample_registry(registry: str) -> None:
    subject = unique("orders")
    first, second = (
        Schema(record_schema("Sample", fields), "AVRO") for fields in (ORDER_FIELDS, LATER_FIELDS)
    )

    # Each request gets a new client, because a client answers from its cache where it can.
    def client() -> SchemaRegistryClient:
        return SchemaRegistryClient({"url": registry})

    def is_second(schema: Schema) -> bool:
        return bool(json.loads(schema.schema_str or "") == json.loads(second.schema_str or ""))

    ids = [client().register_schema(subject, schema) for schema in (first, second, first)]
    assert ids[0] == ids[2] != ids[1]
    assert subject in client().get_subjects()
    assert client().get_versions(subject) == [1, 2]
    assert client().get_version(subject, 1).schema_id == ids[0]
    assert client().lookup_schema(subject, second).version == 2
    latest = client().get_latest_version(subject)
    assert latest.schema_id == ids[1]
    assert is_second(client().get_schema(ids[1]))
    assert is_second(client().get_schema_by_guid(latest.guid or ""))

    with pytest.raises(SchemaRegistryError) as unknown_id:
        client().get_schema(1_000_000)
    assert (unknown_id.value.http_status_code, unknown_id.value.error_code) == (404, 40403)
    with pytest.raises(SchemaRegistryError) as unknown_subject:
        client().get_latest_version(unique("absent"))
    assert unknown_subject.value.error_code == 40401


@pytest.mark.parametrize("codec", ["bzip2", "xz"])
def test_files_in_avros_optional_codecs_open(
    pipeline: Pipeline, tmp_path: Path, codec: str
) -> None:
    order = {"note": "", "tags": {}, "country": "IN", "created_at": 1_772_323_200_000}
    schema, orders = record_schema("Order", ORDER_FIELDS), [order | {"id": n} for n in range(3000)]
    with (tmp_path / "orders.avro").open("wb") as file:
        fastavro.writer(file, json.loads(schema), orders, codec)
    audit = json.loads(pipeline.command("audit", "--json", file.name))
    assert audit["delivered"] == audit["distinct_keys"] == 3000
