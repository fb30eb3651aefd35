"""Runs a pipeline badly: instances join, and are killed between two commits."""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tools import product
from tools.kafka.topics import Topics, unique, wait_for

STEPS = 3
_QUICK = {"session.timeout.ms": 6000, "heartbeat.interval.ms": 300}


def run(
    topics: Topics, folder: Path, config: product.Config, produce: Callable[[int], None]
) -> None:
    """`produce` writes some input for each of the `STEPS`. Each instance starts with no state."""
    output = str(config["output"]["topic"])

    @contextmanager
    def instance() -> Iterator[None]:
        name = folder / unique("instance")
        own: product.Config = {
            "input.kafka": dict(_QUICK),
            "tracking": config["tracking"] | {"dir": f"{name}.state"},
            # What follows the last commit is delivered again after a kill.
            "output": config["output"] | {"commit_interval": "2s"},
        }
        file = product.write_config(name.with_suffix(".toml"), config | own)
        command = [str(product.binary()), "run", "-c", str(file)]
        with name.with_suffix(".log").open("w") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log)
        try:
            yield
        finally:
            process.kill()
            process.wait()

    def deliver(step: int) -> None:
        before = topics.size(output)
        produce(step)
        wait_for(f"the output of step {step}", lambda: topics.size(output) > before)

    def has_members(count: int) -> bool:
        name = str(config["input"]["group"])
        group = topics.admin.describe_consumer_groups([name])[name].result()
        return sum(bool(member.assignment.topic_partitions) for member in group.members) == count

    with instance():
        deliver(0)
        with instance():
            wait_for("the second instance's share", lambda: has_members(2))
            deliver(1)
        deliver(2)
