"""Orders as a vendor's serializer writes them, and keyed rows as its deserializer reads them."""

import os
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from confluent_kafka import Message

from tests.interop.events import Event, Headers
from tools.kafka.maven import require

MARCH_1 = 1_772_323_200_000
_COUNTRIES = ["IN", "US", "BR", "DE"]


class Serializer:
    def __init__(self, name: str, jars: Sequence[str], folder: Path) -> None:
        self._name, self._path = name, os.pathsep.join([str(folder), *jars])
        sources = [Path(__file__).parent / "serializers" / f"{n}.java" for n in ("Lines", name)]
        javac = [require("javac", "to call a serializer"), "-proc:none", "-nowarn"]
        subprocess.run([*javac, "-cp", self._path, "-d", folder, *sources], check=True)

    def orders(self, topic: str, settings: Mapping[str, str], count: int) -> list[Event]:
        """Serialises orders, of which the second half use a second schema version."""
        countries = [_COUNTRIES[number % len(_COUNTRIES)] for number in range(count)]
        lines = [f"write {1 + 2 * n // count} {n} {c} {MARCH_1}" for n, c in enumerate(countries)]
        events = []
        for number, (value, *pairs) in enumerate(self._ask(topic, settings, lines)):
            headers: Headers = [(p.split("=")[0], bytes.fromhex(p.split("=")[1])) for p in pairs]
            path = f"{countries[number]}/2026/03/01"
            events.append(Event(b"%d" % number, bytes.fromhex(value), headers, str(number), path))
        assert len(events) == count
        return events

    def assert_keyed_rows(
        self,
        topic: str,
        settings: Mapping[str, str],
        messages: Iterable[Message],
        events: Sequence[Event],
    ) -> None:
        lines = []
        for message in messages:
            headers = [f"{n}={v.hex()}" for n, v in message.headers() or [] if isinstance(v, bytes)]  # type: ignore[str-unpack]
            lines.append(" ".join(["read", (message.value() or b"").hex(), *headers]))
        expected = [[event.record_key, event.path, event.record_key] for event in events]
        assert sorted(self._ask(topic, settings, lines)) == sorted(expected)

    def _ask(self, topic: str, settings: Mapping[str, str], lines: list[str]) -> list[list[str]]:
        java = [require("java", "to call a serializer"), "-XX:TieredStopAtLevel=1"]
        arguments = [self._name, topic, *(f"{name}={value}" for name, value in settings.items())]
        done = subprocess.run(
            [*java, "-cp", self._path, *arguments],
            input="\n".join(lines),
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return [line.split()[1:] for line in done.stdout.splitlines() if line.startswith("> ")]
