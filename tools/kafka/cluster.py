"""A KRaft cluster on loopback whose whole state is one folder, so any process can control it."""

import base64
import contextlib
import fcntl
import json
import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from tools.kafka import security
from tools.kafka.maven import ToolError, class_path, require

SESSION_SECONDS = 4

_POM = Path(__file__).with_name("pom.xml")
_STATE = "cluster.json"
_STARTED = "Kafka Server started"
_DEADLINE_SECONDS = 240
# Below the ephemeral range, so that no outgoing connection takes a stopped broker's port.
_PORTS = range(21000, 23000)
# A garbage collection pauses the broker for 50 ms, so a large heap keeps them out of short runs.
_STEADY = ["-XX:+UseSerialGC", "-Xms3g", "-Xmx3g", "-Xmn2500m", "-XX:+AlwaysPreTouch"]
_QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]


def free_ports(count: int) -> list[int]:
    found: list[int] = []
    for port in random.SystemRandom().sample(_PORTS, len(_PORTS)):
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            found.append(port)
        if len(found) == count:
            return found
    raise ToolError(f"fewer than {count} free ports from {_PORTS.start} to {_PORTS.stop}")


class Cluster:
    """Brokers are numbered from 1, and each is also a controller."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        try:
            state = json.loads((self.folder / _STATE).read_text())
        except FileNotFoundError:
            raise ToolError(f"no cluster was started in {folder}") from None
        self._ports: list[dict[str, int]] = state["ports"]
        self._secure: bool = state["secure"]
        self._full_jit: bool = state["full_jit"]
        self._children: list[subprocess.Popen[bytes]] = []
        self.nodes = range(1, len(self._ports) + 1)
        self.certificates = self.folder / "certificates"

    @classmethod
    def start(
        cls,
        folder: Path,
        *,
        brokers: int = 1,
        port: int | None = None,
        secure: bool = False,
        full_jit: bool = False,
    ) -> "Cluster":
        """Starts an empty cluster and waits until it serves. It outlives this process."""
        _clear(folder)
        names = ["PLAINTEXT", "CONTROLLER", *(security.LISTENERS if secure else [])]
        spare = free_ports(brokers * len(names))
        ports = [{name: spare.pop() for name in names} for _ in range(brokers)]
        if port is not None:
            for index, listeners in enumerate(ports):
                listeners["PLAINTEXT"] = port + index
        state = {"ports": ports, "secure": secure, "full_jit": full_jit}
        (folder / _STATE).write_text(json.dumps(state, indent=2))

        cluster = cls(folder)
        try:
            if secure:
                security.generate(cluster.certificates)
                security.compile_validator(cluster.certificates, class_path(_POM))
            cluster._format()
            for node in cluster.nodes:
                cluster.launch(node)
            for node in cluster.nodes:
                cluster.await_ready(node)
        except BaseException:
            cluster.stop()
            raise
        return cluster

    def bootstrap(self, listener: str = "PLAINTEXT") -> str:
        return ",".join(f"127.0.0.1:{ports[listener]}" for ports in self._ports)

    def data_dir(self, node: int) -> Path:
        return self._file(node, "data")

    def stop(self) -> None:
        """Kills every broker and deletes the data. The logs stay."""
        for node in self.nodes:
            self.kill(node)
            shutil.rmtree(self.data_dir(node), ignore_errors=True)

    def launch(self, node: int) -> None:
        """Starts a stopped broker on the data it had, without waiting for it."""
        if self.is_running(node):
            raise ToolError(f"broker {node} is already running")
        log = self._file(node, "log")
        if log.exists():
            with self._file(node, "earlier.log").open("ab") as earlier:
                earlier.write(log.read_bytes())
        options = _STEADY if self._full_jit else _QUICK_START
        command = self._java(options, "kafka.Kafka", str(self._file(node, "properties")))
        # The broker inherits the lock and holds it for life, so a reused pid is never signalled.
        with self._file(node, "pid").open("w") as pid, log.open("wb") as output:
            fcntl.flock(pid, fcntl.LOCK_EX)
            child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[pid.fileno()],
                start_new_session=True,
            )
            pid.write(str(child.pid))
        self._children.append(child)

    def is_running(self, node: int) -> bool:
        self._children = [child for child in self._children if child.poll() is None]
        with self._file(node, "pid").open("a") as pid:
            try:
                fcntl.flock(pid, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def is_ready(self, node: int) -> bool:
        return self.is_running(node) and _STARTED in self.log(node)

    def await_ready(self, node: int) -> None:
        for _ in _ticks(f"broker {node} to start; see {self._file(node, 'log')}"):
            if self.is_ready(node):
                return
            if not self.is_running(node):
                raise ToolError(f"broker {node} exited:\n{self.log(node)[-3000:]}")

    def pid(self, node: int) -> int:
        return int(self._file(node, "pid").read_text())

    def send(self, node: int, number: signal.Signals) -> None:
        if self.is_running(node):
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid(node), number)

    def kill(self, node: int, number: signal.Signals = signal.SIGKILL) -> None:
        """Ends a broker, even a paused one, and waits until it is gone."""
        self.send(node, number)
        self.send(node, signal.SIGCONT)
        for _ in _ticks(f"broker {node} to exit"):
            if not self.is_running(node):
                return

    def restart(self, node: int, number: signal.Signals = signal.SIGTERM) -> None:
        self.kill(node, number)
        self.launch(node)
        self.await_ready(node)

    def _file(self, node: int, suffix: str) -> Path:
        return self.folder / f"broker-{node}.{suffix}"

    def log(self, node: int) -> str:
        return self._file(node, "log").read_text(errors="replace")

    def _java(self, options: list[str], *main: str) -> list[str]:
        logger = "-Dorg.slf4j.simpleLogger"
        return [
            require("java", "to run Kafka"),
            "-Xmx1g",
            *options,
            *(security.jvm_options(self.certificates) if self._secure else []),
            f"{logger}.defaultLogLevel=warn",
            f"{logger}.log.kafka.server.KafkaRaftServer=info",
            f"{logger}.showDateTime=true",
            f"{logger}.dateTimeFormat=HH:mm:ss.SSS",
            "-cp",
            os.pathsep.join([class_path(_POM), str(self.certificates)]),
            *main,
        ]

    def _format(self) -> None:
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).rstrip(b"=").decode()
        for node in self.nodes:
            file = self._file(node, "properties")
            file.write_text("".join(f"{k}={v}\n" for k, v in self._settings(node).items()))
            arguments = ["format", f"--cluster-id={cluster_id}", f"--config={file}"]
            arguments += security.format_options() if self._secure else []
            command = self._java(_QUICK_START, "kafka.tools.StorageTool", *arguments)
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode != 0:
                raise ToolError(f"could not format broker {node}:\n{done.stdout}{done.stderr}")

    def _settings(self, node: int) -> dict[str, object]:
        listeners = [f"{name}://127.0.0.1:{port}" for name, port in self._ports[node - 1].items()]
        protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **security.LISTENERS}
        voters = [f"{n}@127.0.0.1:{self._ports[n - 1]['CONTROLLER']}" for n in self.nodes]
        replicas = min(len(self.nodes), 3)
        in_sync = max(replicas - 1, 1)
        settings: dict[str, object] = {
            "process.roles": "broker,controller",
            "node.id": node,
            "controller.quorum.voters": ",".join(voters),
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "PLAINTEXT",
            "listeners": ",".join(listeners),
            "listener.security.protocol.map": ",".join(f"{k}:{v}" for k, v in protocols.items()),
            "log.dirs": self.data_dir(node),
            "auto.create.topics.enable": "false",
            "default.replication.factor": replicas,
            "min.insync.replicas": in_sync,
            "offsets.topic.replication.factor": replicas,
            "offsets.topic.num.partitions": 2,
            "transaction.state.log.replication.factor": replicas,
            "transaction.state.log.min.isr": in_sync,
            "transaction.state.log.num.partitions": 2,
            "share.coordinator.state.topic.replication.factor": replicas,
            "share.coordinator.state.topic.min.isr": in_sync,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            # Under the consumer protocol, the broker decides these for every client.
            **{
                f"group.consumer.{bound}session.timeout.ms": SESSION_SECONDS * 1000
                for bound in ("", "min.")
            },
            **{f"group.consumer.{bound}heartbeat.interval.ms": 500 for bound in ("", "min.")},
            "transaction.abort.timed.out.transaction.cleanup.interval.ms": 1000,
            "log.segment.delete.delay.ms": 1000,
            "log.initial.task.delay.ms": 1000,
            "log.cleaner.dedupe.buffer.size": 8 << 20,
            # Fail over within seconds, so that one fault run covers many fail-overs.
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 4000 if len(self.nodes) > 1 else 9000,
            "replica.lag.time.max.ms": 6000,
            "leader.imbalance.check.interval.seconds": 10,
        }
        if self._secure:
            settings.update(security.broker_settings(self.certificates))
        return settings


@contextlib.contextmanager
def any_broker() -> Iterator[str]:
    """Yields the broker in LAKEKEY_TEST_BROKER. If it is unset, starts a broker and sets it."""
    with contextlib.ExitStack() as stack:
        if not os.environ.get("LAKEKEY_TEST_BROKER"):
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="lakekey-kafka-"))
            cluster = Cluster.start(Path(folder))
            stack.callback(cluster.stop)
            os.environ["LAKEKEY_TEST_BROKER"] = cluster.bootstrap()
            stack.callback(os.environ.pop, "LAKEKEY_TEST_BROKER")
        yield os.environ["LAKEKEY_TEST_BROKER"]


def _clear(folder: Path) -> None:
    """Leaves an empty folder, deleting nothing but what a stopped cluster left in it."""
    if (folder / _STATE).exists():
        old = Cluster(folder)
        if any(old.is_running(node) for node in old.nodes):
            raise ToolError(f"a cluster is already running in {folder}, at {old.bootstrap()}")
        old.stop()
        shutil.rmtree(old.certificates, ignore_errors=True)
        for file in [*folder.glob("broker-*.*"), folder / _STATE]:
            file.unlink()
    folder.mkdir(parents=True, exist_ok=True)


def _ticks(waiting_for: str) -> Iterator[None]:
    deadline = time.monotonic() + _DEADLINE_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(0.1)
    raise ToolError(f"waited {_DEADLINE_SECONDS} s for {waiting_for}")
