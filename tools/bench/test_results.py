import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tools.bench import chart, report
from tools.bench.process import watch
from tools.bench.results import Latency, Results, Run
from tools.bench.targets import targets
from tools.kafka.maven import ToolError


def run(contender: str, rate: float, mib: float = 100, experiment: str = "orders") -> Run:
    return Run(experiment, contender, 300_000, 300, rate, rate, mib, 1, 2, 2)


def verdicts(results: Results) -> dict[str, str]:
    return {target.text: target.verdict for target in targets(results)}


def test_targets_take_the_median_round_and_not_the_best() -> None:
    rounds = [run("lakekey", rate) for rate in (80, 84, 500)]
    found = verdicts(Results({}, rounds + 3 * [run("copy-tuned", 100), run("copy-stock", 84)]))
    assert found["Per second, against the tuned copy"] == "missed"
    assert found["Per second, against the stock copy"] == "met"


def test_a_ratio_is_taken_within_each_round_and_exactly_once_must_hold_in_all() -> None:
    rates = {"lakekey": (100, 200, 400), "lakekey-eos": (95, 180, 320)}
    results = Results({}, [run(n, rate, 100, "guarantees") for n in rates for rate in rates[n]])
    assert "0.90 (0.80 to 0.95)" in report.markdown(results)
    assert verdicts(results)["Per second, exactly-once against at-least-once"] == "missed"


def test_a_slow_turn_weighs_in_a_pooled_round_by_the_time_it_took() -> None:
    pooled = Run.pooled([run("lakekey", 100_000, 80), run("lakekey", 300_000, 90)])
    assert (pooled.records, pooled.peak_mib, pooled.cpu_seconds) == (600_000, 90, 4)
    assert pooled.per_second == pooled.per_cpu_second == pytest.approx(600_000 / (3 + 1))


def test_a_target_without_its_peer_is_not_called_met() -> None:
    assert set(verdicts(Results({}, [run("lakekey", 100)])).values()) == {"not run"}


def test_too_light_a_load_meets_no_target() -> None:
    runs = [
        replace(run("lakekey", 100, 100, name), records=5000) for name in ("base", "many-paths")
    ]
    slow_feed = Latency("lakekey", 12_000, 5, 9, 12, None)
    assert set(verdicts(Results({}, runs, [slow_feed])).values()) == {"not run"}


def test_growth_in_memory_or_time_misses_the_scale_targets() -> None:
    runs = [
        run("lakekey", 100, 100, "base"),
        run("lakekey", 100, 125, "tenfold"),
        run("lakekey", 70, 100, "many-paths"),
    ]
    found = verdicts(Results({}, runs))
    assert found["Peak memory, with ten times the backlog"] == "missed"
    assert found["CPU time per record, with ten times the backlog"] == "met"
    assert found["Peak memory, with 100,000 paths"] == "met"
    assert found["CPU time per record, with 100,000 paths"] == "missed"


def test_saved_results_give_tables_and_a_chart(tmp_path: Path) -> None:
    runs = [run("lakekey", rate) for rate in (201_000, 204_000, 209_000)]
    Results({}, runs, [Latency("lakekey", 20_000, 9, 50, 70, 0.2)]).save(tmp_path / "saved.json")
    results = Results.load(tmp_path / "saved.json")
    assert "204,000 (201,000 to 209,000)" in report.markdown(results)
    assert verdicts(results)["p99 latency at 20,000 records a second"] == "missed"
    assert "204" in ElementTree.fromstring(chart.svg(results) or "").itertext()


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads /proc")
def test_a_process_is_charged_for_all_its_threads_and_a_failure_is_an_error(tmp_path: Path) -> None:
    program = """
import sys, threading, time
def spin():
    while time.thread_time() < 0.3: pass
threading.Thread(target=spin).start()
sys.exit("gave up")
"""
    with watch([sys.executable, "-c", program], tmp_path / "log") as process:
        with pytest.raises(ToolError, match="gave up"):
            process.finish()
        assert process.total_cpu >= 0.3
