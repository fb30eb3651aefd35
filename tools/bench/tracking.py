"""Keyed rows with and without tracking, where every record has a new key, and then a restore."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import replace

from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition

from tools.bench import experiments, growth
from tools.bench.contenders import CONTENDERS, lakekey_config
from tools.bench.lab import Job, Lab, Setup
from tools.bench.results import Run
from tools.kafka.maven import ToolError

# Each case's workload, and its share of the keys. A new key of `orders` is not the Kafka key, so
# it is looked for in every partition.
CASES = {
    "tracking-unkeyed": ("orders", 10),
    "tracking-tenth": ("changes", 10),
    "tracking": ("changes", 1),
}
TRACKED, UNTRACKED, RESTORE = "lakekey-tracked", "lakekey-keyed", "restore"


def measure(lab: Lab, keys: int, rounds: int) -> Iterator[Run]:
    for experiment, (workload, divisor) in CASES.items():
        backlog = lab.backlog(workload, keys // divisor)
        for number in range(rounds):
            for name in [UNTRACKED, TRACKED][:: (-1) ** number]:
                with lab.job(backlog, Setup()) as job:
                    yield growth.announced(experiments.drain(lab, experiment, name, job))
                    if name == TRACKED:
                        yield growth.announced(replace(_restore(lab, job), experiment=experiment))


def _restore(lab: Lab, job: Job) -> Run:
    """Restores every partition into an empty folder. `record_bytes` is the disk for each key."""
    config, keys = lakekey_config(lab, CONTENDERS[TRACKED], job), job.source.records
    folder = lab.scratch / job.output.topic
    disk = sum(file.stat().st_blocks * 512 for file in folder.rglob("*"))
    shutil.rmtree(folder)
    # A partition's state is restored when a record needs it, so each gets its last one again.
    ends = lab.topics.ends(job.source.topic).items()
    offsets = [TopicPartition(job.source.topic, number, end - 1) for number, end in ends]
    request = ConsumerGroupTopicPartitions(job.output.topic, offsets)
    lab.topics.admin.alter_consumer_group_offsets([request])[job.output.topic].result()
    run = growth.lakekey(lab, config, keys, "run", "--until-end")
    shutil.rmtree(folder)
    counts = re.findall(r"from ([\d,]+) records in", (lab.scratch / "growth.log").read_text())
    if sum(int(count.replace(",", "")) for count in counts) < keys:
        raise ToolError("the restore did not read every key")
    return replace(run, contender=RESTORE, record_bytes=round(disk / keys, 1))
