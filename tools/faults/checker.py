"""Checks the records that a reader saw. It uses no Kafka client, so tests can feed it directly."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tools.faults import records

# Whether it is the dead-letter topic, and the partition.
Place = tuple[bool, int]


@dataclass(frozen=True, slots=True)
class Seen:
    is_dead_letter: bool
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, object]]

    def __str__(self) -> str:
        topic = "dead letters" if self.is_dead_letter else "output"
        return f"record {self.key!r} at {topic}[{self.partition}]@{self.offset}"


@dataclass
class Violations:
    """Counts by kind, with the first few examples of each."""

    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, list[str]] = field(default_factory=dict)

    def add(self, kind: str, example: object) -> None:
        self.counts[kind] += 1
        if self.counts[kind] <= 5:
            self.examples.setdefault(kind, []).append(str(example))


class Checker:
    def __init__(self, total: int, schema_id: int, *, exactly_once: bool) -> None:
        self.violations = Violations()
        self.read: Counter[Place] = Counter()
        self.repeats = 0
        self.dead_letters = 0
        self._schema_id = schema_id
        self._exactly_once = exactly_once
        self._arrived = bytearray(total)
        self._latest: dict[tuple[int, Place], int] = {}
        self._digests: dict[Place, int] = defaultdict(int)

    def observe(self, seen: Seen) -> None:
        """Takes the records of each partition in the order of their offsets."""
        place = (seen.is_dead_letter, seen.partition)
        self.read[place] += 1
        self._digests[place] = zlib.crc32(b"%d %r" % (seen.offset, seen.key), self._digests[place])
        if not (seen.key and seen.key.isdigit() and int(seen.key) < len(self._arrived)):
            self.violations.add("never sent", seen)
            return
        number = int(seen.key)
        self._check_content(seen, records.record(number, self._schema_id))

        if self._arrived[number]:
            self.repeats += 1
            if self._exactly_once:
                self.violations.add("repeated", seen)
            return
        self._arrived[number] = True
        self.dead_letters += seen.is_dead_letter
        if seen.is_dead_letter:
            return
        # Check order per pair of input and output partition. A key has one output partition, so
        # this covers each key's order, and also catches swapped neighbours with different keys.
        lane = (records.input_partition(number), place)
        if number < self._latest.get(lane, -1):
            self.violations.add("out of order", f"{seen}, after {self._latest[lane]}")
        else:
            self._latest[lane] = number

    def finish(self, end_offsets: Mapping[Place, int]) -> None:
        for number, arrived in enumerate(self._arrived):
            if not arrived:
                offset, partition = divmod(number, records.INPUT_PARTITIONS)
                self.violations.add("lost", f"record {number}, input[{partition}]@{offset}")
        if not self._exactly_once:
            # A transaction marker takes an offset but is never delivered to a reader.
            for place, end in end_offsets.items():
                if end != self.read[place]:
                    gap = f"{place} ends at {end} but holds {self.read[place]} records"
                    self.violations.add("transaction markers", gap)

    def saw_the_same_as(self, other: "Checker") -> bool:
        """Whether both read the same records at the same offsets."""
        return self._digests == other._digests

    def _check_content(self, seen: Seen, expected: records.Record) -> None:
        if seen.is_dead_letter != expected.is_bad:
            self.violations.add("wrong topic", f"{seen} with {seen.headers}")
            return
        if seen.value != expected.value:
            self.violations.add("changed value", seen)
        if seen.partition != expected.output_partition:
            self.violations.add("wrong partition", f"{seen}, not {expected.output_partition}")
        for name, value in expected.headers.items():
            found = [v for n, v in seen.headers if n == name]
            if found != [value]:
                self.violations.add("wrong header", f"{seen}: {name} is {found}, not {value!r}")
