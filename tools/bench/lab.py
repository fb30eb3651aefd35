"""The broker, the registry and the backlogs that all contenders share."""

import contextlib
import hashlib
import json
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tools import product
from tools.kafka.maven import ToolError
from tools.kafka.topics import Topics, unique

PARTITIONS = 12
WORKLOADS = [
    *["orders", "wide", "date-string", "many-paths"],
    *["oversized", "bad-times", "repetitive", "tenants", "json", "changes"],
]
MANY_SCHEMAS = 2000
OLD_TENANTS, NEW_TENANTS = 20, 300
_TIMED = {"message.timestamp.type": "LogAppendTime", "file.delete.delay.ms": "0"}


@dataclass(frozen=True)
class Batch:
    """The first `records` records of a workload, in a topic."""

    workload: str
    records: int
    topic: str
    partitions: int = PARTITIONS


@dataclass(frozen=True)
class Setup:
    """The conditions of a run, apart from its backlog."""

    partitions: int = PARTITIONS
    round_trip_ms: int = 0
    max_message_bytes: int | None = None
    has_dead_letters: bool = False


@dataclass(frozen=True)
class Job:
    """What a contender is asked to do. Its group is named after the output."""

    broker: str
    source: Batch
    output: Batch
    dead_letters: str | None = None


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Lab:
    def __init__(
        self, broker: str, registry: str, binaries: Path, scratch: Path, baseline: Path | None
    ) -> None:
        self.broker = broker
        self.registry = registry
        self.binaries = binaries
        self.scratch = scratch
        self.baseline = baseline
        self.topics = Topics(broker)
        self._program = str(binaries / "examples/bench-records")
        # Always register every schema in the same order, so that the ids in a kept backlog stay
        # valid.
        self.schema_ids = {
            name: product.register(registry, name, self._tool("schema", name)) for name in WORKLOADS
        }

    def schema_file(self, workload: str) -> Path:
        file = self.scratch / f"{workload}.avsc"
        file.write_text(json.dumps(self._tool("schema", workload)))
        return file

    def backlog(self, workload: str, records: int) -> Batch:
        """Loads the records, unless the broker has them from an earlier run."""
        if workload == "many-schemas":
            self._register_many()
        generator = (Path(__file__).parent / "rust/workload.rs").read_bytes()
        edition = f"{hashlib.sha256(generator).hexdigest()[:6]}-{self.schema_ids[workload]}"
        batch = Batch(workload, records, f"bench-{workload}-{records}-{edition}")
        if self.topics.exists(batch.topic):
            if self.topics.size(batch.topic) == records:
                return batch
            self.topics.delete(batch.topic)
        say(f"Loading {records:,} records of {workload}")
        self.topics.create(batch.topic, PARTITIONS)
        self.records("load", batch)
        if self.topics.size(batch.topic) != records:
            raise ToolError(f"the broker did not take all the records of {batch.topic}")
        return batch

    def _register_many(self) -> None:
        schema = self._tool("schema", "many-schemas")
        ids = []
        for n in range(MANY_SCHEMAS):
            # Each schema gets a fixed type of a different size, so that no two have the same
            # layout.
            own = {"name": "code", "type": ["null", {"type": "fixed", "name": "C", "size": n + 1}]}
            version = schema | {"fields": [*schema["fields"], own]}
            ids.append(product.register(self.registry, f"v{n}", version))
        self.schema_ids["many-schemas"] = ids[0]

    @contextlib.contextmanager
    def job(self, source: Batch, setup: Setup) -> Iterator[Job]:
        """Yields a job with empty topics that use log append time, and deletes them afterwards."""
        output = replace(source, topic=unique("bench"), partitions=setup.partitions)
        limit = setup.max_message_bytes
        config = _TIMED | ({"max.message.bytes": str(limit)} if limit else {})
        names = [output.topic]
        if source.workload == "tenants":
            names = [f"{output.topic}.A{chr(ord('A') + n)}" for n in range(OLD_TENANTS)]
        dead_letters = f"{output.topic}.dlq" if setup.has_dead_letters else None
        with contextlib.ExitStack() as stack:
            stack.callback(self.topics.delete_all, output.topic)
            for name in names:
                self.topics.create(name, setup.partitions, config)
            if dead_letters:
                self.topics.create(dead_letters, 1, _TIMED)
            broker = stack.enter_context(self._distant(setup.round_trip_ms))
            yield Job(broker, source, output, dead_letters)

    @contextlib.contextmanager
    def _distant(self, round_trip_ms: int) -> Iterator[str]:
        """Yields an address that reaches the broker with the given round-trip time."""
        if round_trip_ms == 0:
            yield self.broker
            return
        command = [self._program, "delay", self.broker, str(round_trip_ms)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as proxy:
            try:
                if not (address := proxy.stdout and proxy.stdout.readline().strip()):
                    raise ToolError("a round trip can be added only before one broker on loopback")
                yield address
            finally:
                proxy.kill()

    def records(self, command: str, batch: Batch, *extra: str) -> dict[str, Any]:
        """Runs one command of bench-records on a batch."""
        return self._tool(
            command,
            f"--broker={self.broker}",
            f"--topic={batch.topic}",
            f"--partitions={batch.partitions}",
            f"--workload={batch.workload}",
            f"--schema-id={self.schema_ids[batch.workload]}",
            f"--records={batch.records}",
            *extra,
        )

    def _tool(self, *arguments: str) -> dict[str, Any]:
        command = [self._program, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise ToolError(f"bench-records {arguments[0]}: {done.stderr.strip()}")
        return dict(json.loads(done.stdout))
