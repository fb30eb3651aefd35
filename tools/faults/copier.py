"""Takes lakekey's place to test the harness: a copier that can be told to commit too early.

It looks the right answers up by record number, so the order of write and commit is all that can
be wrong with it.
"""

import argparse
import signal
import threading
import time
import tomllib
from pathlib import Path

from confluent_kafka import Consumer, KafkaException, Message, Producer

from tools.faults import records


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("commit", choices=["early", "late"])
    parser.add_argument("-c", type=Path)
    args, _ = parser.parse_known_args()
    config = tomllib.loads(args.c.read_text())
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())

    group = {"group.id": config["input"]["group"], "auto.offset.reset": "earliest"}
    consumer = Consumer(
        {**config["kafka"], **config["input"]["kafka"], **group, "enable.auto.commit": False}
    )
    producer = Producer({**config["kafka"], "enable.idempotence": True})
    consumer.subscribe(config["input"]["topics"])

    def write(batch: list[Message]) -> None:
        # A slow write widens the window in which an early commit loses records.
        time.sleep(0.3)
        for message in batch:
            record = records.record(int(message.key() or b""), schema_id=0)
            topic = config["dead_letter" if record.is_bad else "output"]["topic"]
            headers: list[tuple[str, str | bytes | None]] = [*record.headers.items()]
            producer.produce(
                topic, message.value(), message.key(), record.output_partition, headers=headers
            )
        producer.flush()

    def commit(_: list[Message]) -> None:
        try:
            consumer.commit(asynchronous=False)
        except KafkaException as error:
            print(f"no commit, as happens in a rebalance: {error}")

    while not stopping.is_set():
        if batch := [m for m in consumer.consume(5000, 0.02) if m.error() is None]:
            for step in (commit, write) if args.commit == "early" else (write, commit):
                step(batch)
    consumer.close()


if __name__ == "__main__":
    main()
