"""What a benchmark measured, and the JSON file that keeps it."""

import dataclasses
import json
import operator
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Run:
    """One process over one backlog.

    The two rates leave out everything before the first record reached the output: starting a JVM
    or a runtime, joining the group and fetching the schema. `seconds` and `cpu_seconds` leave out
    nothing.
    """

    experiment: str
    contender: str
    records: int
    record_bytes: float
    per_second: float
    per_cpu_second: float
    peak_mib: float
    startup_seconds: float
    seconds: float
    cpu_seconds: float
    longest_pause_seconds: float = 0

    @property
    def core_percent(self) -> float:
        return 100 * self.cpu_seconds / self.seconds

    @classmethod
    def pooled(cls, turns: Sequence["Run"]) -> "Run":
        """Merges one contender's turns into a single run: total records over total time."""
        return dataclasses.replace(
            turns[0],
            records=sum(turn.records for turn in turns),
            per_second=statistics.harmonic_mean([turn.per_second for turn in turns]),
            per_cpu_second=statistics.harmonic_mean([turn.per_cpu_second for turn in turns]),
            peak_mib=max(turn.peak_mib for turn in turns),
            startup_seconds=statistics.median(turn.startup_seconds for turn in turns),
            seconds=sum(turn.seconds for turn in turns),
            cpu_seconds=sum(turn.cpu_seconds for turn in turns),
            longest_pause_seconds=max(turn.longest_pause_seconds for turn in turns),
        )


@dataclass(frozen=True)
class Latency:
    contender: str
    per_second: float
    p50_ms: int
    p99_ms: int
    max_ms: int
    idle_core_percent: float | None


@dataclass(frozen=True)
class Core:
    """The cost of one record without Kafka, with one time for each round."""

    workload: str
    instructions: int
    lakekey_ns: list[float]
    decode_ns: list[float]


@dataclass(frozen=True)
class Spread:
    median: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread | None":
        return cls(statistics.median(values), min(values), max(values)) if values else None

    def __format__(self, spec: str) -> str:
        median, low, high = (format(n, spec) for n in (self.median, self.low, self.high))
        return median if low == high else f"{median} ({low} to {high})"


@dataclass
class Results:
    setting: dict[str, str]
    runs: list[Run] = field(default_factory=list)
    latencies: list[Latency] = field(default_factory=list)
    core: list[Core] = field(default_factory=list)

    def select(self, experiment: str, contender: str) -> list[Run]:
        return [r for r in self.runs if (r.experiment, r.contender) == (experiment, contender)]

    def spread(self, experiment: str, contender: str, figure: str) -> Spread | None:
        return Spread.of([getattr(run, figure) for run in self.select(experiment, contender)])

    def compare(
        self,
        figure: str,
        first: tuple[str, str],
        second: tuple[str, str],
        by: Callable[[float, float], float] = operator.truediv,
    ) -> Spread | None:
        """Compares two figures round by round, so that a temporary slowdown cancels out."""
        rounds = zip(self.select(*first), self.select(*second), strict=False)
        return Spread.of([by(getattr(a, figure), getattr(b, figure)) for a, b in rounds])

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(dataclasses.asdict(self), indent=1) + "\n")

    @classmethod
    def load(cls, path: Path) -> "Results":
        saved = json.loads(path.read_text())
        runs = [Run(**run) for run in saved["runs"]]
        latencies = [Latency(**entry) for entry in saved["latencies"]]
        core = [Core(**entry) for entry in saved.get("core", [])]
        return cls(saved["setting"], runs, latencies, core)
