"""A table and its writer's properties on S3, and `init` on a topic."""

import tomllib
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.interop.lake import audit, configure, lakekey, order, write_table
from tests.interop.pipeline import Pipeline
from tools import product
from tools.kafka.cluster import free_ports
from tools.kafka.topics import wait_for
from tools.servers import moto

OPTIONS = product.hudi_options("id", timezone="Asia/Kolkata")
PROPERTIES = "".join(f"{name}={value}\n" for name, value in OPTIONS.items())


@pytest.fixture(scope="module")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[moto.Moto]:
    folder = tmp_path_factory.mktemp("s3")
    write_table(folder / "lake/orders", [order(number) for number in range(600)])
    (folder / "lake/base.properties").write_text(PROPERTIES)
    (folder / "lake/orders/writer.properties").write_text("include=../base.properties")
    rights = {"reader": ["s3:GetObject", "s3:ListBucket"], "stranger": ["glue:*"]}
    with moto.serve(folder, rights, buckets=[folder / "lake"]) as started:
        yield started


def log_in(patch: pytest.MonkeyPatch, server: moto.Moto, user: str) -> None:
    for name, value in (server.users[user] | {"AWS_ENDPOINT_URL": server.url}).items():
        patch.setenv(name, value)


def test_a_table_and_its_properties_are_read_from_s3(
    server: moto.Moto, monkeypatch: pytest.MonkeyPatch, tmp_path: Path
) -> None:
    log_in(monkeypatch, server, "reader")
    hudi: dict[str, object] = {"version": "0.15.0", "table": "s3a://lake/orders/"}
    hudi["properties"] = "s3://lake/orders/writer.properties"
    config = product.write_config(tmp_path / "c.toml", {"hudi": hudi})
    assert audit(config, "--strict")["rows"] == 600
    missing = configure(tmp_path, "s3://lake/other", OPTIONS)
    assert "not a Hudi table" in lakekey("audit", "--table", "-c", missing, code=2).stderr


def test_a_store_that_refuses_or_is_down_is_an_outage(
    server: moto.Moto, monkeypatch: pytest.MonkeyPatch, pipeline: Pipeline
) -> None:
    log_in(monkeypatch, server, "stranger")
    pipeline.config["hudi"]["table"] = "s3://lake/orders"
    refusal = pipeline.command("audit", "--table", code=1)
    assert "AccessDenied" in refusal
    assert not any(secret in refusal for secret in server.users["stranger"].values())

    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_ports(1)[0]}")
    assert "Connection refused" in pipeline.command("check", code=1)
    assert "--offline" in pipeline.command("check", "--offline")
    pipeline.start()
    wait_for("the outage", lambda: "s3://lake/orders" in pipeline.get("/readyz")[1])
    assert pipeline.metrics()['lakekey_outage{cause="store"}'] == 1
    assert pipeline.get("/healthz")[0] == 200
    assert pipeline.stop() == 0


def test_init_from_a_writers_properties_passes_the_check(
    pipeline: Pipeline, registry: str, tmp_path: Path
) -> None:
    pipeline.send(pipeline.orders.events(range(20)))
    (tmp_path / "w.properties").write_text(PROPERTIES)
    printed = lakekey(
        *("init", "--properties", tmp_path / "w.properties", "--topic", pipeline.input),
        *("--brokers", pipeline.topics.broker, "--registry", registry),
    ).stdout
    config = tomllib.loads(printed)
    assert config["input"].keys() == {"topics", "group"}
    assert "UNPROVED: there is no stored row" in printed
    for table in ("output", "dead_letter"):
        pipeline.topics.create(config[table]["topic"], 1)
    (tmp_path / "init.toml").write_text(printed)
    assert "20 of the newest 20" in lakekey("check", "-c", tmp_path / "init.toml").stdout
