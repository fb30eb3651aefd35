"""High-latency and worst-case runs, each paired with the run that it is compared with."""

import itertools
from collections.abc import Iterator

from tools.bench.experiments import Entry
from tools.bench.lab import NEW_TENANTS, Lab, Setup

# Each is a round trip in milliseconds and a number of output partitions.
NETWORKS = {f"{ms}ms-{n}": (ms, n) for ms, n in itertools.product([2, 40], [12, 100, 500])}
BAD_DAYS = {
    "small-limit": "Clean, with a limit of 20,000 bytes",
    "oversized": "1% over that limit",
    "clean": "Clean",
    "bad-times": "Every record a dead letter",
    "many-schemas": "2,000 schemas",
    "repetitive": "500 kB records that compress to nothing",
    "tenants": "300 new tenants",
}
GUARANTEES = ["lakekey", "lakekey-eos"]


def networks(lab: Lab, records: int, contenders: list[str]) -> Iterator[list[Entry]]:
    backlog = lab.backlog("orders", records)
    for experiment, (round_trip_ms, partitions) in NETWORKS.items():
        setup = Setup(partitions, round_trip_ms)
        yield [Entry(experiment, name, backlog, setup) for name in contenders]


def bad_days(lab: Lab, records: int) -> Iterator[list[Entry]]:
    clean = lab.backlog("orders", records)
    limited = Setup(max_message_bytes=20_000, has_dead_letters=True)
    pair = {"small-limit": clean, "oversized": lab.backlog("oversized", records)}
    yield [Entry(case, name, pair[case], limited) for name in GUARANTEES for case in pair]

    backlogs = {name: lab.backlog(name, records) for name in ("bad-times", "many-schemas")}
    usual = Setup(has_dead_letters=True)
    yield [Entry(case, "lakekey", b, usual) for case, b in ({"clean": clean} | backlogs).items()]

    yield [Entry("repetitive", "lakekey", lab.backlog("repetitive", min(records // 100, 2500)))]

    tenants = lab.backlog("tenants", 500 * NEW_TENANTS)
    yield [Entry("tenants", name, tenants, Setup(partitions=1)) for name in GUARANTEES]
