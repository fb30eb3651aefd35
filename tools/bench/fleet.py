"""Fifty pipelines in one process: all idle, all busy, and one busy beside the idle."""

import contextlib
import signal
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tools import product
from tools.bench.contenders import CONTENDERS, lakekey_config
from tools.bench.lab import PARTITIONS, Batch, Job, Lab, Setup, say
from tools.bench.process import Watched, watch
from tools.bench.results import Run
from tools.kafka.cluster import free_ports
from tools.kafka.topics import wait_for

PIPELINES = 50
CASES = {
    "fleet-idle": "50 idle",
    "fleet-busy": "50 busy",
    "fleet-one": "1 busy, alone",
    "fleet-among": "1 busy, beside 49 idle",
}
_IDLE_SECONDS = 20
_SMALL = Setup(partitions=3)


def measure(lab: Lab, records: int, rounds: int) -> Iterator[Run]:
    for number in range(rounds):
        runs = [_idle(lab), all_busy(lab, lab.backlog("orders", records // 20), PIPELINES)]
        runs += [_one_busy(lab, records, idle) for idle in [0, PIPELINES - 1][:: (-1) ** number]]
        for run in runs:
            say(
                f"{run.experiment} {number + 1}/{rounds} {run.per_second:9,.0f}/s"
                f" {run.peak_mib:5.0f} MiB {run.core_percent:.1f}% of a core"
            )
        yield from runs


def _idle(lab: Lab) -> Run:
    with _idle_jobs(lab, PIPELINES) as jobs, _running(lab, jobs) as process:
        # Let startup settle, since each pipeline also reads the others' contracts.
        time.sleep(5)
        before = process.cpu()
        time.sleep(_IDLE_SECONDS)
        cpu = process.cpu() - before
    return Run("fleet-idle", "lakekey", 0, 0, 0, 0, process.peak_mib, 0, _IDLE_SECONDS, cpu)


def all_busy(lab: Lab, backlog: Batch, pipelines: int) -> Run:
    with contextlib.ExitStack() as stack:
        jobs = [stack.enter_context(lab.job(backlog, Setup())) for _ in range(pipelines)]
        with watch([*_command(lab, jobs, 0), "--until-end"], lab.scratch / "fleet.log") as process:
            process.finish()
        return _verified(lab, "fleet-busy", jobs, process, process.total_cpu)


def _one_busy(lab: Lab, records: int, idle: int) -> Run:
    with (
        lab.job(Batch("orders", records, ""), Setup()) as feeding,
        lab.job(feeding.output, Setup()) as job,
        _idle_jobs(lab, idle) as others,
    ):
        with _running(lab, [job, *others]) as process:
            # Pause the process while the records load, so that it meets a backlog with every
            # pipeline started.
            process.child.send_signal(signal.SIGSTOP)
            lab.records("load", job.source)
            before = process.cpu()
            process.child.send_signal(signal.SIGCONT)
            while lab.topics.size(job.output.topic) < records and process.child.poll() is None:
                time.sleep(1)
            cpu = process.cpu() - before
        return _verified(lab, "fleet-among" if idle else "fleet-one", [job], process, cpu)


@contextlib.contextmanager
def _idle_jobs(lab: Lab, count: int) -> Iterator[list[Job]]:
    with contextlib.ExitStack() as stack:
        empty = Batch("orders", 0, "", PARTITIONS)
        inputs = [stack.enter_context(lab.job(empty, _SMALL)).output for _ in range(count)]
        yield [stack.enter_context(lab.job(source, _SMALL)) for source in inputs]


@contextlib.contextmanager
def _running(lab: Lab, jobs: Sequence[Job]) -> Iterator[Watched]:
    (port,) = free_ports(1)
    with watch(_command(lab, jobs, port), lab.scratch / "fleet.log") as process:
        wait_for("every pipeline to be ready", lambda: product.get(port, "/readyz")[0] == 200)
        yield process
        process.child.terminate()
        process.finish()


def _command(lab: Lab, jobs: Sequence[Job], port: int) -> list[str]:
    folder = Path(tempfile.mkdtemp(dir=lab.scratch))
    for job in jobs:
        config = lakekey_config(lab, CONTENDERS["lakekey"], job)
        config["http"] = {"listen": f"127.0.0.1:{port}"}
        config["contract"] = {"topic": f"{jobs[0].output.topic}-contracts"}
        product.write_config(folder / f"{job.output.topic}.toml", config)
    return [str(lab.binaries / "lakekey"), "run", "-c", str(folder)]


def _verified(lab: Lab, case: str, jobs: Sequence[Job], process: Watched, cpu: float) -> Run:
    written = [lab.records("verify", job.output, "--enriched") for job in jobs]
    first = min(each["first_append_ms"] for each in written) / 1000
    seconds = max(each["last_append_ms"] for each in written) / 1000 - first
    records = sum(job.output.records for job in jobs)
    run = Run(case, "lakekey", records, 0, 0, 0, process.peak_mib, 0, seconds, cpu)
    return replace(run, per_second=round(records / seconds), per_cpu_second=round(records / cpu))
