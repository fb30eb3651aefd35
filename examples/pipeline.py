"""What the examples share: a broker, Apicurio, sample orders, and lakekey's output read back."""

import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from confluent_kafka import Message
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext

from tools import product
from tools.kafka.cluster import any_broker
from tools.kafka.maven import ToolError
from tools.kafka.topics import Topics, unique
from tools.servers import apicurio

EVENTS = 2_000
PARTITIONS = 6
ROUTINGS = ["record-key", "partition-path"]


def expect(condition: object, complaint: str) -> None:
    if not condition:
        raise ToolError(complaint)


@dataclass(frozen=True, order=True)
class Row:
    """One version of an order, with its record key and partition path."""

    key: str
    path: str
    updated_at: int


@dataclass(frozen=True)
class Output:
    topic: str
    # Each row has the key and the path from its record's headers.
    rows: list[Row]
    # Indexed by Kafka key, which is the order's id even where a fault has made the id field null.
    last_versions: dict[bytes, Row]
    dead_letter_reasons: list[str]
    # What `lakekey writer-config` printed.
    writer_config: Path


class Pipeline:
    """One input topic of sample orders, which can be enriched in several ways."""

    def __init__(self, config: Path, brokers: str, registry: str, folder: Path) -> None:
        self.brokers, self.registry, self.folder = brokers, registry, folder
        self.topics, self._config = Topics(brokers), config
        # One partition keeps the output in time order, so that changes fall in a later commit.
        self._input = self.topics.create(unique("orders"), partitions=1)
        sample = ["sample", "--count", str(EVENTS), "--faults", "3%", "--seed", "1"]
        self._lakekey(sample, {"OUTPUT": "unused"})

    def enrich(self, *writer_flags: str, **variables: str) -> Output:
        """Runs lakekey into a new topic, with `variables` set for its configuration file."""
        topic = variables["OUTPUT"] = unique("keyed")
        for name in (topic, f"{topic}.dlq"):
            self.topics.create(name, PARTITIONS)
        self._lakekey(["run", "--until-end"], variables)
        printed = self.folder / f"{topic}.properties"
        printed.write_text(self._lakekey(["writer-config", *writer_flags], variables))

        decode = AvroDeserializer(SchemaRegistryClient({"url": self.registry}))
        events = []
        for message in self.topics.read(topic):
            order = decode(message.value(), SerializationContext(topic, MessageField.VALUE))
            assert isinstance(order, dict)
            key, path = (_header(message, f"_hoodie_{n}") for n in ("record_key", "partition_path"))
            events.append((message.key() or b"", Row(key, path, order["updated_at"])))
        events.sort(key=lambda event: event[1].updated_at)
        held_back = [_header(m, "lakekey.error.reason") for m in self.topics.read(f"{topic}.dlq")]
        return Output(topic, [row for _, row in events], dict(events), held_back, printed)

    def _lakekey(self, arguments: list[str], variables: Mapping[str, str]) -> str:
        places = {
            "KAFKA_BROKERS": self.brokers,
            "REGISTRY_URL": self.registry,
            "INPUT": self._input,
        }
        return product.run(self._config, *arguments, variables={**places, **variables})


@contextmanager
def running(config: Path, keep: Path | None) -> Iterator[Pipeline]:
    """Starts the services. If the `with` block fails, the program exits with the cause."""
    try:
        if keep:
            expect(not keep.exists(), f"{keep} exists already")
            keep.mkdir(parents=True)
        if not os.environ.get("LAKEKEY_BIN"):
            product.cargo_build("dev")
        with (
            tempfile.TemporaryDirectory(prefix="lakekey-example-") as scratch,
            any_broker() as brokers,
            apicurio.serve(Path(scratch)) as registry,
        ):
            folder = (keep or Path(scratch)).resolve()
            yield Pipeline(config, brokers, registry + apicurio.CONFLUENT_API, folder)
    except ToolError as error:
        sys.exit(f"FAILED: {error}")
    print("\nAll checks passed.")


def expect_rows(stored: Iterable[Row], wanted: Iterable[Row]) -> None:
    found, expected = sorted(stored), sorted(wanted)
    expect(len(found) == len(expected), f"the table has {len(found)} rows of {len(expected)}")
    for row, other in zip(found, expected, strict=True):
        expect(row == other, f"the table has {row} where lakekey gave {other}")


def report_files(output: Output, files: Mapping[str, list[Path]]) -> None:
    """Prints each routing's files, and fails unless routing by path wrote fewer."""
    paths = len({row.path for row in output.rows})
    print(f"  {len(output.rows)} rows in {paths} paths, from {PARTITIONS} Kafka partitions")
    print(f"  {'routing':<18} files       MB")
    for routing in ROUTINGS:
        megabytes = sum(file.stat().st_size for file in files[routing]) / 1e6
        print(f"  {routing:<18} {len(files[routing]):>5} {megabytes:>8.2f}", flush=True)
    expect(len(files["partition-path"]) < len(files["record-key"]), "routing saved no files")


def _header(message: Message, name: str) -> str:
    value = dict(message.headers() or [])[name]
    assert isinstance(value, bytes)
    return value.decode()
