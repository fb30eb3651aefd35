"""The writer of the numbered records, and the readers that hand their copies to a checker."""

from dataclasses import dataclass

from confluent_kafka import KafkaError, Message, Producer

from tools.faults import records
from tools.faults.checker import Checker, Place, Seen
from tools.kafka.maven import ToolError
from tools.kafka.topics import QUIET, Topics, unique


@dataclass(frozen=True)
class Names:
    input: str
    output: str
    dead_letters: str
    group: str

    @classmethod
    def create(cls, topics: Topics) -> "Names":
        group = unique("faults")
        return cls(
            topics.create(f"{group}.in", records.INPUT_PARTITIONS),
            topics.create(f"{group}.out", records.OUTPUT_PARTITIONS),
            topics.create(f"{group}.dlq", 1),
            group,
        )

    def seen(self, message: Message) -> Seen:
        partition, offset, headers = message.partition(), message.offset(), message.headers() or []
        assert partition is not None
        assert offset is not None
        assert isinstance(headers, list)
        is_dead_letter = message.topic() == self.dead_letters
        return Seen(is_dead_letter, partition, offset, message.key(), message.value(), headers)

    def end_offsets(self, topics: Topics) -> dict[Place, int]:
        return {
            (topic == self.dead_letters, partition): end
            for topic in (self.output, self.dead_letters)
            for partition, end in topics.ends(topic).items()
        }


class Feeder:
    def __init__(self, broker: str, topic: str, schema_id: int) -> None:
        self.sent = 0
        self._topic = topic
        self._schema_id = schema_id
        self._producer = Producer(
            {
                "bootstrap.servers": broker,
                "enable.idempotence": True,
                # With more in flight, a batch that overtakes a failed one makes librdkafka start a
                # new epoch, in which the broker no longer recognises a resent batch as a duplicate.
                "max.in.flight": 1,
                "message.timeout.ms": 0,
                "request.timeout.ms": 5000,
                "socket.timeout.ms": 6000,
                "reconnect.backoff.max.ms": 1000,
                "queue.buffering.max.messages": 10_000_000,
                "delivery.report.only.error": True,
                "on_delivery": _failed,
                "logger": QUIET,
            }
        )

    def send_up_to(self, count: int) -> None:
        batch = [records.record(n, self._schema_id).value for n in range(self.sent, count)]
        for number, value in enumerate(batch, self.sent):
            partition = records.input_partition(number)
            self._producer.produce(self._topic, value, b"%d" % number, partition)
        self.sent += len(batch)
        self._producer.poll(0)

    def is_flushed(self) -> bool:
        return self._producer.flush(0) == 0


def _failed(error: KafkaError | None, _message: Message) -> None:
    raise ToolError(f"the harness could not write its own input: {error}")


class LiveReader:
    """Reads during the faults, so that it sees any record that a fail-over later removes."""

    def __init__(self, topics: Topics, names: Names, checker: Checker) -> None:
        self.checker = checker
        self._names = names
        self._consumer = topics.reader(
            {names.output: records.OUTPUT_PARTITIONS, names.dead_letters: 1}
        )

    def poll(self, seconds: float) -> None:
        for message in self._consumer.consume(5000, seconds):
            if message.error() is None:
                self.checker.observe(self._names.seen(message))

    def close(self) -> None:
        self._consumer.close()
