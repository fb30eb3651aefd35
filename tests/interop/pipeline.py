"""One test's topics, configuration and lakekey process."""

import json
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from confluent_kafka import KafkaError, Message, Producer

from tests.interop.events import Event, Orders
from tools import product
from tools.kafka import murmur2
from tools.kafka.cluster import free_ports
from tools.kafka.topics import QUIET, Topics, unique, wait_for

INPUT_PARTITIONS = 3
OUTPUT_PARTITIONS = 7
GUARANTEES = ["at-least-once", "exactly-once"]


class Pipeline:
    def __init__(self, broker: str, registry: str, folder: Path) -> None:
        self.topics = Topics(broker)
        self.group = unique("interop")
        self.input = self.topics.create(f"{self.group}.in", INPUT_PARTITIONS)
        self.output = self.topics.create(f"{self.group}.out", OUTPUT_PARTITIONS)
        self.dead_letters = self.topics.create(f"{self.group}.dlq", 1)
        self.orders = Orders(registry, self.input)
        self._folder = folder
        self._port = free_ports(1)[0]
        self._process: subprocess.Popen[bytes] | None = None
        self.config: product.Config = {
            "kafka": {"bootstrap.servers": broker},
            "input": {"topics": [self.input], "group": self.group},
            "input.kafka": {"session.timeout.ms": "6000", "heartbeat.interval.ms": "1000"},
            "registry": {"url": registry},
            "hudi": {"version": "1.2.1", "jvm_timezone": "UTC"},
            "hudi.options": product.hudi_options("id"),
            "output": {"topic": self.output},
            "dead_letter": {"topic": self.dead_letters},
            "http": {"listen": f"127.0.0.1:{self._port}"},
        }

    def send(self, events: Sequence[Event], settings: Mapping[str, str] | None = None) -> None:
        """Writes each event to the partition that its numeric key gives."""
        errors: list[KafkaError | None] = []
        connection = {"bootstrap.servers": self.topics.broker, "enable.idempotence": True}
        producer = Producer({**connection, "logger": QUIET, **(settings or {})})
        for event in events:
            producer.produce(
                self.input,
                event.value,
                event.key,
                int(event.key) % INPUT_PARTITIONS,
                headers=event.headers,
                on_delivery=lambda error, _: errors.append(error),
            )
        producer.flush(120)
        assert errors == [None] * len(events)

    def start(self, *options: str) -> None:
        assert self._process is None or self._process.poll() is not None
        file = product.write_config(self._folder / "lakekey.toml", self.config)
        with (self._folder / "lakekey.log").open("ab") as log:
            command = [str(product.binary()), "run", "-c", str(file), *options]
            self._process = subprocess.Popen(command, stdout=log, stderr=log)

    def run_until_end(self) -> None:
        self.start("--until-end")
        assert self.process.wait(120) == 0

    def command(self, *arguments: str, code: int = 0) -> str:
        """Runs a one-shot command, and returns its standard output and error."""
        file = product.write_config(self._folder / "command.toml", self.config)
        line = [str(product.binary()), *arguments, "-c", str(file)]
        done = subprocess.run(line, capture_output=True, text=True, timeout=120, check=False)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout if "--json" in arguments else done.stdout + done.stderr

    def assert_every_command_works(self) -> None:
        """Checks that every command succeeds on an empty input."""
        self.config["timestamps"] = {"max_ahead": "24h"}
        self.command("sample", "--count=200", "--faults=20%", "--seed=1")
        audit = json.loads(self.command("audit", "--json"))
        assert audit["delivered"] > 150
        assert "would be delivered" in self.command("check")
        self.run_until_end()
        assert len(list(self.topics.read(self.output))) == audit["delivered"]
        assert self.output in self.command("contract", "show")

        letters = self.command("dlq", "list", "--json").splitlines()
        assert len(letters) == audit["rejected"]
        future = sum(json.loads(letter)["reason"] == "future" for letter in letters)
        self.config["timestamps"] = {"max_ahead": "400d"}
        self.command("dlq", "replay")
        assert (
            len(list(self.topics.read(self.output)))
            == audit["delivered"] + future
            > audit["delivered"]
        )

    def stop(self) -> int:
        self.process.terminate()
        return self.process.wait(60)

    def close(self) -> None:
        if self._process is not None:
            # pytest shows this output only if the test fails.
            counts = [line for line in self.get("/metrics")[1].splitlines() if "records" in line]
            shown = [
                line for line in counts if not line.startswith("#") and not line.endswith(" 0")
            ]
            print(self.log, self.get("/readyz"), *shown, sep="\n")
            self._process.kill()
            self._process.wait()

    @property
    def process(self) -> subprocess.Popen[bytes]:
        assert self._process is not None
        return self._process

    @property
    def log(self) -> str:
        return (self._folder / "lakekey.log").read_text()

    def get(self, path: str) -> tuple[int, str]:
        return product.get(self._port, path)

    def metrics(self) -> dict[str, float]:
        status, text = self.get("/metrics")
        assert status == 200
        text = re.sub(r'\{pipeline="[^"]*"\}|,pipeline="[^"]*"', "", text)
        samples = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
        return {series: float(value) for series, value in samples}

    def committed(self) -> int:
        return self.topics.committed(self.group, self.input, INPUT_PARTITIONS)

    def await_committed(self, records: int) -> None:
        def is_reached() -> bool:
            assert self.process.poll() is None, "lakekey has exited"
            return self.committed() == records

        wait_for(f"{records} records to be committed", is_reached)

    def await_readiness(self, status: int) -> None:
        def is_reached() -> bool:
            assert self.process.poll() is None, "lakekey has exited"
            return self.get("/readyz")[0] == status

        wait_for(f"/readyz to answer {status}", is_reached)

    def assert_delivered(self, events: Sequence[Event], *, repeats: bool = False) -> None:
        """Checks that just these events are output: unchanged, labelled, routed and in order."""
        firsts: dict[bytes | None, Message] = {}
        for message in self.topics.read(self.output):
            assert repeats or message.key() not in firsts
            firsts.setdefault(message.key(), message)
        assert firsts.keys() == {event.key for event in events}

        latest: dict[tuple[int, int], int] = {}
        for event in events:
            message = firsts[event.key]
            assert message.value() == event.value
            assert message.headers() == [
                *event.headers,
                ("_hoodie_record_key", event.record_key.encode()),
                ("_hoodie_partition_path", event.path.encode()),
            ]
            partition, offset = murmur2.partition(event.path, OUTPUT_PARTITIONS), message.offset()
            assert message.partition() == partition
            lane = (int(event.key) % INPUT_PARTITIONS, partition)
            assert offset is not None
            assert offset > latest.get(lane, -1)
            latest[lane] = offset
