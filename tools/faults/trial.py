"""One run: records flow, faults strike and heal, and two readers are checked."""

import contextlib
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from confluent_kafka import KafkaException

from tools import product
from tools.faults import records
from tools.faults.checker import Checker, Violations
from tools.faults.instance import NAME_VARIABLE, Exit, Instance, clock, pause
from tools.faults.plan import Fault
from tools.faults.traffic import Feeder, LiveReader, Names
from tools.kafka.cluster import SESSION_SECONDS, Cluster
from tools.kafka.maven import ToolError
from tools.kafka.topics import Topics

_PATIENCE_SECONDS = 180


@dataclass(frozen=True)
class Setup:
    name: str
    # The part of the command line before `run -c FILE`.
    program: list[str]
    guarantee: str
    records: int
    instances: int
    faults: list[Fault]
    protocol: str = "classic"


@dataclass
class Outcome:
    name: str
    records: int
    faults: Counter[str] = field(default_factory=Counter)
    # The number of faults that struck after new output had arrived since the previous fault.
    faults_in_flow: int = 0
    dead_letters: int = 0
    repeats: int = 0
    seconds: int = 0
    exits: list[Exit] = field(default_factory=list)
    # Violations by their finder: "live reader", "fresh reader" or "harness".
    violations: dict[str, Violations] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return not any(found.counts for found in self.violations.values())


class Trial:
    """Runs on one thread: a fault in progress is a generator that each tick advances."""

    def __init__(self, setup: Setup, cluster: Cluster, registry: str, folder: Path) -> None:
        self._setup = setup
        self._cluster = cluster
        self._registry = registry
        self._folder = folder
        self._topics = Topics(cluster.bootstrap())
        self._names = Names.create(self._topics)
        self._schema_id = product.register(registry, "changes-value", records.SCHEMA)
        self._feeder = Feeder(cluster.bootstrap(), self._names.input, self._schema_id)
        self._live = LiveReader(self._topics, self._names, self._checker())
        self._instances: list[Instance] = []
        self._healing: list[Iterator[None]] = []
        self._broker_is_disturbed = False
        self._problems = Violations()
        self._outcome = Outcome(setup.name, setup.records)

    def run(self) -> Outcome:
        started = time.monotonic()
        try:
            self._start_instances()
            self._inject_faults()
            self._come_to_rest()
            self._judge()
        finally:
            for instance in self._instances:
                instance.kill()
            self._live.close()
        self._outcome.seconds = round(time.monotonic() - started)
        return self._outcome

    def _checker(self) -> Checker:
        exactly_once = self._setup.guarantee == "exactly-once"
        return Checker(self._setup.records, self._schema_id, exactly_once=exactly_once)

    def _start_instances(self) -> None:
        names = self._names
        config: product.Config = {
            "kafka": {"bootstrap.servers": self._cluster.bootstrap()},
            "input": {"topics": [names.input], "group": names.group},
            "input.kafka": {
                "session.timeout.ms": str(SESSION_SECONDS * 1000),
                "heartbeat.interval.ms": "500",
            },
            "registry": {"url": self._registry},
            "hudi": {"version": "1.2.1", "jvm_timezone": "UTC"},
            "hudi.options": product.hudi_options("id"),
            "output": {
                "topic": names.output,
                "guarantee": self._setup.guarantee,
                "instance_id": f"${{{NAME_VARIABLE}}}",
            },
            "dead_letter": {"topic": names.dead_letters},
            "http": {"listen": "127.0.0.1:0"},
        }
        if self._setup.protocol == "consumer":
            config["input.kafka"] = {"group.protocol": "consumer"}
            # This is the value that lakekey itself derives from such a short session timeout.
            config["output.kafka"] = {"transaction.timeout.ms": "10000"}
        file = product.write_config(self._folder / "lakekey.toml", config)
        for number in range(1, self._setup.instances + 1):
            workers = 2 if number == self._setup.instances else 1
            command = [*self._setup.program, "run", "-c", str(file), f"--workers={workers}"]
            self._instances.append(
                Instance(f"instance-{number}", command, self._folder, self._outcome.exits)
            )
        self._feeder.send_up_to(min(100, self._setup.records))
        if not self._until(lambda: self._live.checker.read or self._outcome.exits):
            raise ToolError(f"no output appeared; see the logs in {self._folder}")
        if self._outcome.exits:
            raise ToolError("an instance did not start:\n" + "\n".join(self._outcome.exits[0].log))

    def _inject_faults(self) -> None:
        faults = self._setup.faults
        share = self._setup.records / (len(faults) + 1)
        for index, fault in enumerate(faults):
            before = self._live.checker.read.total()
            self._trickle(round(share * (index + 0.4)), fault.calm)

            def has_flowed(before: int = before) -> bool:
                return self._live.checker.read.total() > before

            self._outcome.faults_in_flow += self._until(has_flowed, 5)
            if not self._until(self._brokers_are_whole if fault.on_broker else self._victims):
                raise ToolError(f"nothing recovered far enough for {fault.kind}")
            victims = self._victims()
            # Send a burst just before the signal, so that the fault hits records in flight.
            self._feeder.send_up_to(round(share * (index + 1)))
            time.sleep(fault.aim)
            if fault.on_broker:
                node = self._cluster.nodes[int(fault.victim * len(self._cluster.nodes))]
                name, healing = f"broker-{node}", self._disturb_broker(node, fault)
            else:
                victim = victims[int(fault.victim * len(victims))]
                name, healing = victim.name, victim.disturb(fault.signal, fault.outage)
            self._healing.append(healing)
            self._tick()
            self._outcome.faults[fault.kind] += 1
            self._log(
                f"{index + 1}/{len(faults)} {fault.signal.name} {name} for {fault.outage:.1f} s;"
                f" {self._feeder.sent:,} sent, {self._live.checker.read.total():,} read"
            )
        self._trickle(self._setup.records, 3)

    def _victims(self) -> list[Instance]:
        return [instance for instance in self._instances if instance.is_up]

    def _disturb_broker(self, node: int, fault: Fault) -> Iterator[None]:
        self._broker_is_disturbed = True
        self._cluster.send(node, fault.signal)
        while fault.signal != signal.SIGSTOP and self._cluster.is_running(node):
            yield
        yield from pause(fault.outage)
        if fault.signal == signal.SIGSTOP:
            self._cluster.send(node, signal.SIGCONT)
            # A resumed broker reports itself as in sync from stale metadata until it has caught up.
            yield from pause(2)
        else:
            self._cluster.launch(node)
        while not self._cluster.is_ready(node):
            if not self._cluster.is_running(node):
                raise ToolError(f"broker {node} did not come back; see {self._cluster.folder}")
            yield
        self._broker_is_disturbed = False

    def _brokers_are_whole(self) -> bool:
        """Kafka promises nothing if a second replica fails before the first is back in sync."""
        if self._broker_is_disturbed:
            return False
        time.sleep(0.1)
        return self._topics.are_in_sync()

    def _come_to_rest(self) -> None:
        names, topics = self._names, self._topics
        if not self._until(lambda: not self._healing and self._feeder.is_flushed()):
            raise ToolError("the cluster did not recover from the last fault")
        if not self._until(lambda: topics.size(names.input) == self._feeder.sent, 30):
            raise ToolError(
                f"the harness sent {self._feeder.sent:,} records, but the input's partitions end"
                f" at {topics.ends(names.input)}, so nothing can be judged"
            )

        def is_committed() -> bool:
            time.sleep(0.2)
            committed = topics.committed(names.group, names.input, records.INPUT_PARTITIONS)
            return committed == self._setup.records

        def is_settled() -> bool:
            outputs = (names.output, names.dead_letters)
            return all(topics.ends(name, "read_committed") == topics.ends(name) for name in outputs)

        if not self._until(is_committed):
            self._problems.add("stalled", f"{self._live.checker.read.total():,} copies were read")
        self._until(lambda: len(self._victims()) == len(self._instances))
        self._healing += [instance.shut_down() for instance in self._instances]
        self._until(lambda: not self._healing)
        if not self._until(is_settled):
            self._problems.add("open transaction", "read_committed readers are held back")

    def _judge(self) -> None:
        fresh, live = self._checker(), self._live.checker
        for topic in (self._names.output, self._names.dead_letters):
            for message in self._topics.read(topic):
                fresh.observe(self._names.seen(message))
        self._until(lambda: live.read >= fresh.read)
        ends = self._names.end_offsets(self._topics)
        fresh.finish(ends)
        live.finish(ends)
        if not live.saw_the_same_as(fresh):
            self._problems.add("readers disagree", f"live {live.read}, fresh {fresh.read}")
        for ended in self._outcome.exits:
            if ended.is_defect:
                self._problems.add("crash or hang", f"{ended.instance} at {ended.time}")
        self._outcome.dead_letters, self._outcome.repeats = fresh.dead_letters, fresh.repeats
        self._outcome.violations = {
            "live reader": live.violations,
            "fresh reader": fresh.violations,
            "harness": self._problems,
        }

    def _trickle(self, up_to: int, seconds: float) -> None:
        first, start = self._feeder.sent, time.monotonic()
        while self._feeder.sent < up_to:
            done = min((time.monotonic() - start) / seconds, 1)
            self._feeder.send_up_to(first + round((up_to - first) * done))
            self._tick()

    def _until(self, condition: Callable[[], object], seconds: float = _PATIENCE_SECONDS) -> bool:
        for _ in pause(seconds):
            # Requests to the brokers fail during a fail-over.
            with contextlib.suppress(KafkaException):
                if condition():
                    return True
            self._tick()
        return False

    def _tick(self) -> None:
        self._healing = [steps for steps in self._healing if next(steps, "done") is None]
        for instance in self._instances:
            instance.supervise()
        self._live.poll(0.02)

    def _log(self, text: str) -> None:
        line = f"{clock()} {self._setup.name} {text}"
        print(line, file=sys.stderr, flush=True)
        with (self._folder / "faults.log").open("a") as log:
            print(line, file=log)
