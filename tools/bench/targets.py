"""lakekey's performance targets, as ratios of medians within one benchmark."""

from dataclasses import dataclass

from tools.bench.results import Results


@dataclass(frozen=True)
class Target:
    text: str
    measured: float | None
    # "at least", "at most" or "under"
    sense: str
    bound: float
    unit: str = "x"

    @property
    def verdict(self) -> str:
        if self.measured is None:
            return "not run"
        met = {
            "at least": self.measured >= self.bound,
            "at most": self.measured <= self.bound,
            "under": self.measured < self.bound,
        }
        return "met" if met[self.sense] else "missed"


def targets(results: Results) -> list[Target]:
    def ratio(figure: str, top: tuple[str, str], bottom: tuple[str, str]) -> float | None:
        above, below = results.spread(*top, figure), results.spread(*bottom, figure)
        return above.median / below.median if above and below else None

    def against(peer: str, figure: str) -> float | None:
        return ratio(figure, ("orders", "lakekey"), ("orders", peer))

    second, cpu, memory = "per_second", "per_cpu_second", "peak_mib"
    exactly_once = ratio(second, ("orders", "lakekey-eos"), ("orders", "lakekey"))
    keyed = ratio(second, ("orders", "lakekey-keyed"), ("orders", "lakekey"))
    steady = next((entry for entry in results.latencies if entry.contender == "lakekey"), None)
    idle = steady.idle_core_percent if steady else None
    # A feeder that fell behind did not put the question.
    p99 = steady.p99_ms if steady and steady.per_second >= 19_800 else None
    floors = [
        ("Per second, against the stock copy", against("copy-stock", second), 1),
        ("Per CPU second, against the stock copy", against("copy-stock", cpu), 1),
        ("Per second, against the tuned copy", against("copy-tuned", second), 0.85),
        ("Per CPU second, against the tuned copy", against("copy-tuned", cpu), 0.85),
        ("Per CPU second, against Kafka Streams", against("streams", cpu), 3),
        ("Per CPU second, against plain Rust", against("plain-rust", cpu), 3),
        ("Per second, exactly-once against at-least-once", exactly_once, 0.85),
        ("Per second, keyed rows against original values", keyed, 0.85),
    ]
    found = [Target(text, measured, "at least", bound) for text, measured, bound in floors]
    found += [
        Target("Peak memory, against Kafka Streams", against("streams", memory), "at most", 0.25),
        Target("p99 latency at 20,000 records a second", p99, "under", 50, " ms"),
        Target("CPU when idle, of one core", idle, "under", 1, "%"),
    ]
    base = ("base", "lakekey")
    for experiment, text in [("tenfold", "ten times the backlog"), ("many-paths", "100,000 paths")]:
        grown = (experiment, "lakekey")
        size, time = ratio(memory, grown, base), ratio(cpu, base, grown)
        if experiment == "many-paths" and any(r.records < 100_000 for r in results.select(*grown)):
            size = time = None
        found += [
            Target(f"Peak memory, with {text}", size, "at most", 1.2),
            Target(f"CPU time per record, with {text}", time, "at most", 1.2),
        ]
    return found
