"""lakekey's performance targets. A ratio is taken within each round, and judged by its median."""

import operator
from dataclasses import dataclass

from tools.bench import growth
from tools.bench.cases import GUARANTEES, NETWORKS
from tools.bench.contenders import CONTENDERS
from tools.bench.lab import NEW_TENANTS
from tools.bench.results import Results, Spread
from tools.bench.tracking import RESTORE, TRACKED, UNTRACKED

_SECOND, _CPU, _MEMORY = "per_second", "per_cpu_second", "peak_mib"


@dataclass(frozen=True)
class Target:
    text: str
    measured: Spread | None
    # "at least", "always at least", "at most" or "under"
    sense: str
    bound: float
    unit: str = "x"

    @property
    def verdict(self) -> str:
        if self.measured is None:
            return "not run"
        met = {
            "at least": self.measured.median >= self.bound,
            "always at least": self.measured.low >= self.bound,
            "at most": self.measured.median <= self.bound,
            "under": self.measured.median < self.bound,
        }
        return "met" if met[self.sense] else "missed"


def targets(results: Results) -> list[Target]:
    parts = [_orders, _steady, _scale, _networks, _bad_days, _lake, _tracking, _growth]
    return [target for part in parts for target in part(results)]


def _orders(results: Results) -> list[Target]:
    def against(peer: str, figure: str, own: str = "lakekey") -> Spread | None:
        return results.compare(figure, ("orders", own), ("orders", peer))

    keyed = against("lakekey", _SECOND, "lakekey-keyed")
    once = results.compare(_SECOND, ("guarantees", "lakekey-eos"), ("guarantees", "lakekey"))
    of_json = results.compare(_CPU, ("json", "lakekey"), ("json", "streams"))
    floors = [
        ("Per second, against the stock copy", against("copy-stock", _SECOND), 1),
        ("Per CPU second, against the stock copy", against("copy-stock", _CPU), 1),
        ("Per second, against the tuned copy", against("copy-tuned", _SECOND), 0.85),
        ("Per CPU second, against the tuned copy", against("copy-tuned", _CPU), 0.85),
        ("Per CPU second, against the franz-go copy", against("copy-franz", _CPU), 1),
        ("Per CPU second, against Kafka Streams", against("streams", _CPU), 3.5),
        ("Per CPU second, against plain Rust", against("plain-rust", _CPU), 3.5),
        ("Per CPU second, JSON against Kafka Streams", of_json, 2),
        ("Per second, keyed rows against original values", keyed, 0.85),
    ]
    return [
        *(Target(text, measured, "at least", bound) for text, measured, bound in floors),
        Target("Per second, exactly-once against at-least-once", once, "always at least", 0.85),
        Target("Peak memory, against Kafka Streams", against("streams", _MEMORY), "at most", 0.25),
    ]


def _steady(results: Results) -> list[Target]:
    own = [entry for entry in results.latencies if entry.contender == "lakekey"]
    idle = Spread.of([e.idle_core_percent for e in own if e.idle_core_percent is not None])
    # Ignore runs whose feeder fell behind, since they did not test the target rate.
    p99 = Spread.of([entry.p99_ms for entry in own if entry.per_second >= 19_800])
    return [
        Target("p99 latency at 20,000 records a second", p99, "under", 50, " ms"),
        Target("CPU when idle, of one core", idle, "under", 1, "%"),
    ]


def _scale(results: Results) -> list[Target]:
    base, found = ("base", "lakekey"), []
    for experiment, text in [("tenfold", "ten times the backlog"), ("many-paths", "100,000 paths")]:
        grown = (experiment, "lakekey")
        size, time = results.compare(_MEMORY, grown, base), results.compare(_CPU, base, grown)
        if experiment == "many-paths" and any(r.records < 100_000 for r in results.select(*grown)):
            size = time = None
        found += [
            Target(f"Peak memory, with {text}", size, "at most", 1.2),
            Target(f"CPU time per record, with {text}", time, "at most", 1.2),
        ]
    return found


def _networks(results: Results) -> list[Target]:
    found = []
    for experiment, (round_trip, partitions) in NETWORKS.items():
        pair = (experiment, "lakekey"), (experiment, "copy-tuned")
        rate = results.compare(_SECOND, *pair)
        delay = results.compare("startup_seconds", *pair, by=operator.sub)
        case = f"{round_trip} ms, {partitions} partitions"
        found += [
            Target(f"{case}: per second, against the tuned copy", rate, "at least", 0.9),
            Target(f"{case}: start-up beyond the tuned copy's", delay, "at most", 3, " s"),
        ]
    return found


def _bad_days(results: Results) -> list[Target]:
    def rate(case: str, usual: str, name: str = "lakekey") -> Spread | None:
        return results.compare(_SECOND, (case, name), (usual, name))

    memory = results.spread("repetitive", "lakekey", _MEMORY)
    found = [
        Target("Per second, all dead letters", rate("bad-times", "clean"), "at least", 0.5),
        Target("Per second, with 2,000 schemas", rate("many-schemas", "clean"), "at least", 0.8),
        Target("Peak memory, with repetitive records", memory, "under", 512, " MiB"),
    ]
    for name in GUARANTEES:
        guarantee, oversized = CONTENDERS[name].guarantee, rate("oversized", "small-limit", name)
        runs = results.select("tenants", name)
        each = Spread.of([1000 * run.records / run.per_second / NEW_TENANTS for run in runs])
        found += [
            Target(f"Per second, with 1% too large, {guarantee}", oversized, "at least", 0.5),
            Target(f"Time for each new tenant, {guarantee}", each, "at most", 75, " ms"),
        ]
    return found


def _lake(results: Results) -> list[Target]:
    def own(case: str, figure: str) -> Spread | None:
        return results.spread(case, "lakekey", figure)

    among = results.compare(_SECOND, ("fleet-among", "lakekey"), ("fleet-one", "lakekey"))
    audit = results.compare("seconds", ("table", "lakekey"), ("table", "spark"))
    return [
        Target(
            "Peak memory of 50 idle pipelines", own("fleet-idle", _MEMORY), "under", 512, " MiB"
        ),
        Target("CPU of 50 idle pipelines", own("fleet-idle", "core_percent"), "under", 5, "%"),
        Target("Per second, beside 49 idle pipelines", among, "at least", 0.9),
        Target("Time to audit a table, against Spark's to read it", audit, "under", 1),
        Target("Peak memory to audit a table", own("table", _MEMORY), "under", 512, " MiB"),
    ]


def _tracking(results: Results) -> list[Target]:
    tracked = ("tracking", TRACKED)
    rate = results.compare(_SECOND, tracked, ("tracking", UNTRACKED))
    restore = results.compare(_SECOND, ("tracking", RESTORE), tracked)
    payoff = results.compare("seconds", ("payoff", "record-index"), ("payoff", "lakekey"))
    return [
        Target("Per second, tracking against keyed rows", rate, "at least", 0.5),
        Target("Peak memory of tracking", results.spread(*tracked, _MEMORY), "under", 512, " MiB"),
        Target("Per second, a restore against tracking", restore, "at least", 1),
        Target("An upsert's time under RECORD_INDEX, against ours", payoff, "at least", 2),
    ]


def _growth(results: Results) -> list[Target]:
    found = []
    for case, (title, _) in growth.CASES.items():
        runs = results.select(f"growth-{case}", "lakekey")
        time = Spread.of([large.cpu_seconds / runs[0].cpu_seconds for large in runs[1:]])
        found.append(Target(f"{title}: CPU time at ten times the size", time, "at most", 12))
        if case in ("replay", "replay-hot", "schemas"):
            memory = Spread.of([large.peak_mib for large in runs[1:]])
            found.append(Target(f"{title}: peak memory", memory, "under", 512, " MiB"))
    return found
