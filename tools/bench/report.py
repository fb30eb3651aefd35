"""The results as Markdown tables."""

from collections.abc import Mapping, Sequence

from tools.bench import comparison, fleet, growth, tracking
from tools.bench.cases import BAD_DAYS, NETWORKS
from tools.bench.contenders import CONTENDERS
from tools.bench.results import Results, Spread
from tools.bench.targets import targets

_WORKLOADS = {
    "orders": "Orders",
    "wide": "Wide records",
    "date-string": "DATE_STRING",
    "json": "Orders in JSON",
    "guarantees": "Orders, with the guarantees taking turns",
    comparison.EXPERIMENT: "Orders, beside the baseline",
}
_SCALE = {"base": "600 paths", "tenfold": "Ten times the backlog", "many-paths": "100,000 paths"}
_FIGURES = {
    "per_second": "Records per second",
    "per_cpu_second": "Records per CPU second",
    "peak_mib": "Peak MiB",
}
_COLUMNS = [*_FIGURES.values(), "Start-up, s", "Whole process, CPU s"]


def markdown(results: Results) -> str:
    parts = ["\n".join(f"- {name}: {value}" for name, value in results.setting.items())]
    for workload, title in _WORKLOADS.items():
        if names := [name for name in CONTENDERS if results.select(workload, name)]:
            runs = results.select(workload, names[0])
            rows = [[CONTENDERS[name].label, *_cells(results, workload, name)] for name in names]
            parts += [
                f"## {title}",
                (
                    f"{runs[0].records:,} records of {runs[0].record_bytes:,.0f} bytes."
                    f" Rounds: {len(runs)}. Median (lowest to highest)."
                ),
                _table(["Contender", *_COLUMNS], rows),
            ]
    if rows := _changes(results):
        parts += [
            "## Change from the baseline",
            "The present build against the baseline, as the geometric mean of the rounds' ratios.",
            _table(["Guarantee", "Figure", "Change", "95% interval", "Result"], rows),
        ]
    if rows := [
        [title, f"{runs[0].records:,}", *_cells(results, experiment, "lakekey")]
        for experiment, title in _SCALE.items()
        if (runs := results.select(experiment, "lakekey"))
    ]:
        parts += ["## Scale", _table(["lakekey with", "Records", *_COLUMNS], rows)]
    cases = {name: f"{ms} ms, {n} partitions" for name, (ms, n) in NETWORKS.items()}
    for heading, titles in [("Round trips", cases), ("Bad days", BAD_DAYS)]:
        if rows := _cases(results, titles):
            head = ["Case", "Contender", "Records", *_COLUMNS, "Longest pause, s"]
            parts += [f"## {heading}", _table(head, rows)]
    figures = ["per_second", "peak_mib", "core_percent"]
    if rows := [
        [title, *(f"{results.spread(case, 'lakekey', figure):,.1f}" for figure in figures)]
        for case, title in fleet.CASES.items()
        if results.select(case, "lakekey")
    ]:
        head = ["Pipelines", "Records per second", "Peak MiB", "CPU, % of a core"]
        parts += ["## Many pipelines", _table(head, rows)]
    if rows := [
        [title, f"{runs[0].records:,}", f"{results.spread('table', name, 'seconds'):.1f}"]
        for name, title in {"lakekey": "audit --table", "spark": "Spark, reading only"}.items()
        if (runs := results.select("table", name))
    ]:
        parts += ["## A table", _table(["Contender", "Rows", "Seconds"], rows)]
    parts += _tracking(results) + _growth(results)
    if rows := [
        [
            _WORKLOADS[entry.workload],
            f"{entry.instructions:,}",
            *(f"{Spread.of(times):,.0f}" for times in (entry.lakekey_ns, entry.decode_ns)),
        ]
        for entry in results.core
    ]:
        head = ["Workload", "Instructions", "lakekey, ns", "apache-avro's decoding alone, ns"]
        parts += ["## Without Kafka", "For one record.", _table(head, rows)]
    if rows := [
        [
            CONTENDERS[entry.contender].label,
            *(f"{n:,.0f}" for n in (entry.per_second, entry.p50_ms, entry.p99_ms, entry.max_ms)),
            "" if entry.idle_core_percent is None else f"{entry.idle_core_percent:.2f}%",
        ]
        for entry in results.latencies
    ]:
        head = ["Contender", "Fed per second", "p50 ms", "p99 ms", "Max ms", "Idle CPU"]
        parts += ["## Latency", "From input append to output append.", _table(head, rows)]
    if rows := [
        [
            target.text,
            f"{target.sense} {target.bound:g}{target.unit}",
            f"{target.measured:.2f}",
            target.verdict,
        ]
        for target in targets(results)
        if target.measured
    ]:
        parts += ["## Targets", _table(["lakekey", "Target", "Measured", "Result"], rows)]
    return "\n\n".join(parts) + "\n"


def _tracking(results: Results) -> list[str]:
    parts = []
    labels = {tracking.UNTRACKED: "Keyed rows", tracking.TRACKED: "With tracking"}
    if rows := [
        [workload, label, f"{runs[0].records:,}", *_cells(results, case, name)]
        for case, (workload, _) in tracking.CASES.items()
        for name, label in (labels | {tracking.RESTORE: "A restore, as a whole process"}).items()
        if (runs := results.select(case, name))
    ]:
        parts += ["## Tracking", _table(["Input", "Contender", "Keys", *_COLUMNS], rows)]
    if disk := results.spread("tracking", tracking.RESTORE, "record_bytes"):
        parts.append(f"Each key takes {disk:.0f} bytes of disk.")
    if rows := [
        [label, f"{runs[0].records:,}", f"{results.spread('payoff', name, 'seconds'):.1f}"]
        for name, label in {
            "lakekey": "SIMPLE, behind lakekey",
            "record-index": "RECORD_INDEX",
        }.items()
        if (runs := results.select("payoff", name))
    ]:
        parts += ["## An upsert with moves", _table(["Index", "Rows", "Seconds"], rows)]
    return parts


def _growth(results: Results) -> list[str]:
    rows = [
        [title, f"{run.records:,}", f"{run.cpu_seconds:.1f}", f"{run.peak_mib:,.0f}"]
        for case, (title, _) in growth.CASES.items()
        for run in results.select(f"growth-{case}", "lakekey")
    ]
    return ["## Growth", _table(["Case", "Size", "CPU s", "Peak MiB"], rows)] if rows else []


def _cases(results: Results, titles: Mapping[str, str]) -> list[list[str]]:
    return [
        [
            title,
            contender.label,
            f"{runs[0].records:,}",
            *_cells(results, experiment, name),
            f"{max(run.longest_pause_seconds for run in runs):.2f}",
        ]
        for experiment, title in titles.items()
        for name, contender in CONTENDERS.items()
        if (runs := results.select(experiment, name))
    ]


def _changes(results: Results) -> list[list[str]]:
    return [
        [
            guarantee,
            title,
            f"{change.ratio - 1:+.1%}",
            f"{change.low - 1:+.1%} to {change.high - 1:+.1%}",
            change.verdict(more_is_better=figure.startswith("per_")),
        ]
        for guarantee in comparison.PAIRS
        for figure, title in {**_FIGURES, "cpu_seconds": _COLUMNS[-1]}.items()
        if (change := comparison.change(results, guarantee, figure))
    ]


def _cells(results: Results, experiment: str, contender: str) -> list[str]:
    cells = []
    for figure in [*_FIGURES, "startup_seconds", "cpu_seconds"]:
        spread = results.spread(experiment, contender, figure)
        assert spread is not None
        cells.append(f"{spread:,.0f}" if figure in _FIGURES else f"{spread.median:.1f}")
    return cells


def _table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(head, *rows, strict=True)]
    lines = [head, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
