"""Creating, measuring and reading topics with Confluent's client."""

import contextlib
import logging
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_END,
    Consumer,
    ConsumerGroupState,
    KafkaException,
    Message,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, NewTopic  # type: ignore[attr-defined]

from tools.kafka.maven import ToolError

# Clients log every lost connection, and these tools break connections on purpose.
QUIET = logging.getLogger("tools.kafka")
QUIET.addHandler(logging.NullHandler())
QUIET.propagate = False

_Answer = TypeVar("_Answer")


def unique(prefix: str) -> str:
    return f"{prefix}-{uuid.uuid4().hex[:8]}"


def wait_for(what: str, question: Callable[[], _Answer], seconds: float = 90) -> _Answer:
    """Polls until `question` is true. A Kafka error, as in a fail-over, counts as false."""
    deadline = time.monotonic() + seconds
    last_error = ""
    while time.monotonic() < deadline:
        try:
            if answer := question():
                return answer
        except KafkaException as error:
            last_error = f" (last error: {error})"
        time.sleep(0.2)
    raise ToolError(f"waited {seconds:.0f} s for {what}{last_error}")


class Topics:
    def __init__(self, broker: str) -> None:
        self.broker = broker
        self.admin = AdminClient({"bootstrap.servers": broker}, logger=QUIET)

    def create(self, name: str, partitions: int, config: Mapping[str, str] | None = None) -> str:
        """Creates a topic and waits until each of its partitions has a leader that answers."""
        topic = NewTopic(name, partitions, config=dict(config or {}))
        self.admin.create_topics([topic], operation_timeout=60)[name].result()
        wait_for(f"the leaders of {name}", lambda: len(self.ends(name)) == partitions)
        return name

    def delete(self, name: str) -> None:
        self.admin.delete_topics([name], operation_timeout=60)[name].result()

    def delete_all(self, prefix: str) -> None:
        names = [n for n in self.admin.list_topics(timeout=30).topics if n.startswith(prefix)]
        for answer in (
            self.admin.delete_topics(names, operation_timeout=60).values() if names else []
        ):
            answer.result()

    def exists(self, name: str) -> bool:
        return name in self.admin.list_topics(timeout=30).topics

    def ends(self, topic: str, isolation: str = "read_uncommitted") -> dict[int, int]:
        """Each partition's end offset, which counts transaction markers and aborted records."""

        def ask() -> dict[int, int]:
            with self._newcomer({"isolation.level": isolation}) as client:
                partitions = client.list_topics(topic, timeout=10).topics[topic].partitions
                wanted = [TopicPartition(topic, number, OFFSET_END) for number in partitions]
                answers = client.offsets_for_times(wanted, timeout=10) if wanted else []
            for answer in answers:
                if answer.error is not None:
                    raise KafkaException(answer.error)
            return {answer.partition: answer.offset for answer in answers}

        return wait_for(f"the end offsets of {topic}", ask)

    def size(self, topic: str) -> int:
        return sum(self.ends(topic).values())

    def committed(self, group: str, topic: str, partitions: int) -> int:
        """The sum of the group's offsets."""
        wanted = [TopicPartition(topic, partition) for partition in range(partitions)]
        with self._newcomer({"group.id": group}) as client:
            return sum(max(at.offset, 0) for at in client.committed(wanted, timeout=15))

    def are_in_sync(self) -> bool:
        """Whether every replica of every partition has caught up."""
        with self._newcomer({}) as client:
            topics = client.list_topics(timeout=2).topics.values()
        return all(len(p.isrs) == len(p.replicas) for t in topics for p in t.partitions.values())

    def _newcomer(self, settings: Mapping[str, str]) -> contextlib.AbstractContextManager[Consumer]:
        """Opens a short-lived consumer for one request, without joining a group.

        A long-lived admin client can keep timing out after a broker has restarted.
        """
        base = {"bootstrap.servers": self.broker, "group.id": unique("asker"), "logger": QUIET}
        return contextlib.closing(Consumer({**base, **settings}))

    def has_assigned(self, group: str) -> bool:
        state = (
            self.admin.describe_consumer_groups([group], request_timeout=60)[group].result().state
        )
        return bool(state == ConsumerGroupState.STABLE)

    def reader(self, topics: Mapping[str, int], *, ends: bool = False) -> Consumer:
        """A read_committed consumer at the start of topics with the given partition counts."""
        settings = {
            "bootstrap.servers": self.broker,
            "group.id": unique("reader"),
            "enable.auto.commit": False,
            "isolation.level": "read_committed",
            "auto.offset.reset": "earliest",
            "enable.partition.eof": ends,
            "fetch.queue.backoff.ms": 20,
            "fetch.wait.max.ms": 100,
            "fetch.min.bytes": 1 if ends else 1 << 16,
            "socket.timeout.ms": 10_000,
            "reconnect.backoff.max.ms": 1000,
            "logger": QUIET,
        }
        consumer = Consumer(settings)
        consumer.assign(
            [
                TopicPartition(topic, partition, OFFSET_BEGINNING)
                for topic, count in topics.items()
                for partition in range(count)
            ]
        )
        return consumer

    def read(self, topic: str) -> Iterator[Message]:
        """Every committed record of a topic that nothing is writing to."""
        unfinished = set(self.ends(topic))
        consumer = self.reader({topic: len(unfinished)}, ends=True)
        try:
            heard = time.monotonic()
            while unfinished:
                for message in consumer.consume(10_000, 0.05):
                    error = message.error()
                    if error is None:
                        yield message
                    elif error.name() == "_PARTITION_EOF":
                        unfinished.discard(message.partition())
                    else:
                        continue
                    heard = time.monotonic()
                if time.monotonic() - heard > 120:
                    raise ToolError(f"partitions {sorted(unfinished)} of {topic} cannot be read")
        finally:
            consumer.close()
