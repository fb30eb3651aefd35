"""Runs the stack's own commands and configuration as native processes.

Kafka and Prometheus are real; the registry is lakekey's mock.
"""

import json
import os
import shutil
import socket
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.stack.project import ROOT, lakekey, on_host, run, services
from tests.stack.queries import (
    alert_queries,
    dashboard_queries,
    get,
    values,
    wait_for_data,
    wait_until_none,
)
from tools.kafka.topics import Topics


@dataclass(frozen=True)
class Stack:
    prometheus: str
    enricher: str
    # The environment variables that give a service the addresses of the others.
    addresses: dict[str, str]


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


@contextmanager
def process(
    *command: str | Path, env: Mapping[str, str] | None = None
) -> Iterator[subprocess.Popen[str]]:
    variables = {**os.environ, **(env or {})}
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as child:
        try:
            yield child
        finally:
            child.terminate()
            status = child.wait(timeout=60)
    assert status == 0, f"{command} ended with status {status}"


def create_topics(brokers: str) -> None:
    topics = Topics(brokers)
    for entry in services()["topics"]["environment"]["TOPICS"].split():
        name, partitions = entry.split(":")
        topics.create(name, int(partitions))


def prometheus_command(folder: Path, target: str, listen: str) -> list[str]:
    shutil.copytree(on_host("prometheus", "/etc/prometheus"), folder)
    config = folder / "prometheus.yml"
    config.write_text(config.read_text().replace("lakekey:9464", target))
    return [
        "prometheus",
        f"--config.file={config}",
        f"--storage.tsdb.path={folder / 'data'}",
        f"--web.listen-address={listen}",
        "--log.level=warn",
    ]


@pytest.fixture(scope="module")
def stack(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Stack]:
    scratch = tmp_path_factory.mktemp("stack")
    with ExitStack() as running:
        # Start a separate broker, since the stack's topic names are fixed.
        dev = ROOT / "tools/dev"
        brokers = run(dev, "kafka", "start", "--dir", scratch / "kafka").strip()
        running.callback(run, dev, "kafka", "stop", "--dir", scratch / "kafka")
        create_topics(brokers)

        registry = running.enter_context(
            process(lakekey(), "sample-registry", "--listen", "127.0.0.1:0")
        )
        assert registry.stdout
        enricher, prometheus = free_address(), free_address()
        addresses = {
            "KAFKA_BROKERS": brokers,
            "REGISTRY_URL": registry.stdout.readline().strip(),
            "HTTP_LISTEN": enricher,
        }
        for name in ["source", "lakekey"]:
            assert services()[name]["environment"].keys() == addresses.keys()
            arguments = [on_host(name, argument) for argument in services()[name]["command"]]
            running.enter_context(process(lakekey(), *arguments, env=addresses))
        running.enter_context(process(*prometheus_command(scratch / "etc", enricher, prometheus)))
        yield Stack(f"http://{prometheus}", f"http://{enricher}", addresses)


def test_every_dashboard_query_returns_data(stack: Stack) -> None:
    wait_for_data(stack.prometheus, dashboard_queries())


def test_every_alert_query_returns_data(stack: Stack) -> None:
    wait_for_data(stack.prometheus, alert_queries())


def test_the_source_gives_the_dashboard_something_to_show(stack: Stack) -> None:
    conditions = [
        'lakekey_bad_timestamps_total{reason="wrong_unit"} > 0',
        'lakekey_rejected_records_total{reason="missing_key"} > 0',
        # Paths depend on the date, so on some days an output partition gets no records.
        "count(lakekey_output_records_total > 0) >= 4",
        "count(lakekey_output_records_total) == 6",
        "lakekey_ready == 1",
    ]
    wait_for_data(stack.prometheus, {condition: condition for condition in conditions})


def test_prometheus_evaluates_every_rule_and_raises_only_what_the_faults_deserve(
    stack: Stack,
) -> None:
    wait_for_data(stack.prometheus, {"dead letters": 'ALERTS{alertname="LakekeyDeadLetters"}'})

    def unhealthy() -> list[str]:
        (group,) = get(f"{stack.prometheus}/api/v1/rules")["data"]["groups"]
        return [rule["name"] for rule in group["rules"] if rule["health"] != "ok"]

    wait_until_none("rules that do not evaluate", unhealthy)
    assert not values(stack.prometheus, 'ALERTS{severity="critical", alertstate="firing"}')


def test_the_containers_health_check_passes(stack: Stack) -> None:
    wait_for_data(stack.prometheus, {"ready": "lakekey_ready == 1"})
    _, _, *arguments = services()["lakekey"]["healthcheck"]["test"]
    run(lakekey(), *arguments, "--url", f"{stack.enricher}/readyz")


def test_the_hudi_profile_ends_in_a_table_with_lakekeys_keys(stack: Stack, tmp_path: Path) -> None:
    keyed = [on_host("keyed", argument) for argument in services()["keyed"]["command"]]
    run(lakekey(), *keyed, "--until-end", env=stack.addresses | {"HTTP_LISTEN": "127.0.0.1:0"})
    command = services()["spark"]["command"]
    flags = dict(word.split("=", 1) for word in command[command.index("/job/hudi_sink.py") + 1 :])
    assert flags["--brokers"] == services()["keyed"]["environment"]["KAFKA_BROKERS"]
    assert flags["--registry"] == services()["keyed"]["environment"]["REGISTRY_URL"]
    # Without --every, the job stops at the end of the topic.
    del flags["--every"]
    flags |= {
        "--brokers": stack.addresses["KAFKA_BROKERS"],
        "--registry": stack.addresses["REGISTRY_URL"],
        "--config": on_host("spark", flags["--config"]),
        "--table": str(tmp_path / "orders"),
    }
    run("examples/spark/write", *(f"{name}={value}" for name, value in flags.items()))
    printed = run(
        lakekey(), "audit", "--table", "--json", *keyed[1:], env={"TABLE": flags["--table"]}
    )
    report = json.loads(printed)
    assert report["rows"] > 100
    assert report["findings"] == []
