"""Tests with AWS's own serializer, against moto with signature and permission checks on."""

import json
from collections.abc import Iterator

import pytest

from tests.interop.events import Event
from tests.interop.pipeline import Pipeline
from tests.interop.vendors import Serializer
from tools.kafka.maven import class_path
from tools.kafka.security import AWS_REGION
from tools.kafka.topics import wait_for
from tools.product import ROOT
from tools.servers import moto
from tools.servers.moto import Moto

READ = ["glue:GetSchemaVersion"]
WRITE = ["glue:GetSchemaByDefinition", "glue:RegisterSchemaVersion", "glue:CreateSchema"]
RIGHTS = {"producer": ["glue:*"], "reader": READ, "writer": READ + WRITE, "stranger": ["s3:*"]}


@pytest.fixture(scope="module")
def aws(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Moto]:
    with moto.serve(tmp_path_factory.mktemp("moto"), RIGHTS) as started:
        started.client("glue", "producer").create_registry(RegistryName="lake")
        yield started


@pytest.fixture(scope="module")
def serializer(tmp_path_factory: pytest.TempPathFactory) -> Serializer:
    jars = [class_path(ROOT / "tools/servers/glue/pom.xml")]
    return Serializer("GlueLines", jars, tmp_path_factory.mktemp("classes"))


def become(aws: Moto, user: str, patch: pytest.MonkeyPatch) -> None:
    for name, value in aws.users[user].items():
        patch.setenv(name, value)


def of_serializer(aws: Moto) -> dict[str, str]:
    return {"endpoint": aws.url, "region": AWS_REGION, "registry.name": "lake"}


@pytest.fixture
def events(
    pipeline: Pipeline, aws: Moto, serializer: Serializer, monkeypatch: pytest.MonkeyPatch
) -> list[Event]:
    become(aws, "producer", monkeypatch)
    sent = serializer.orders(pipeline.input, of_serializer(aws), 20)
    assert {(event.value or b"")[:2] for event in sent} == {b"\3\0", b"\3\5"}
    pipeline.send(sent)
    pipeline.config["registry"] = {"kind": "glue", "url": aws.url, "not_found_grace": "200ms"}
    return sent


def test_plain_and_zlib_frames_are_forwarded_and_an_unknown_version_is_a_dead_letter(
    pipeline: Pipeline, aws: Moto, events: list[Event], monkeypatch: pytest.MonkeyPatch
) -> None:
    become(aws, "reader", monkeypatch)
    monkeypatch.setenv("AWS_ENDPOINT_URL_GLUE", str(pipeline.config["registry"].pop("url")))
    pipeline.send([Event(b"99", b"\3\0" + bytes(range(16)) + b"\2")])
    assert "20 of the newest 21 records would be delivered" in pipeline.command("check")
    pipeline.run_until_end()
    pipeline.assert_delivered(events)
    assert json.loads(pipeline.command("dlq", "list", "--json"))["reason"] == "unknown_schema"

    pipeline.config["registry"] = {"url": aws.url}
    assert 'kind = "glue"' in " ".join(pipeline.command("check", code=1).split())


def test_keyed_rows_go_to_the_inputs_registry_oldest_first_and_aws_reads_them(
    pipeline: Pipeline,
    aws: Moto,
    serializer: Serializer,
    events: list[Event],
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    become(aws, "writer", monkeypatch)
    pipeline.config["output"]["value"] = "keyed-row"
    pipeline.config["input"]["reader_schema"] = "latest"
    pipeline.run_until_end()

    output = pipeline.topics.read(pipeline.output)
    serializer.assert_keyed_rows(pipeline.output, of_serializer(aws), output, events)
    latest = aws.client("glue", "reader").get_schema_version(
        SchemaId={"RegistryName": "lake", "SchemaName": pipeline.output},
        SchemaVersionNumber={"LatestVersion": True},
    )
    assert latest["VersionNumber"] == 2
    assert "channel" in latest["SchemaDefinition"]


def test_a_wrong_secret_or_a_missing_right_is_an_outage_that_shows_no_secret(
    pipeline: Pipeline, aws: Moto, events: list[Event], monkeypatch: pytest.MonkeyPatch
) -> None:
    wrong = aws.users["reader"] | {"AWS_SECRET_ACCESS_KEY": "n0t-the-right-one"}
    for keys in (wrong, aws.users["stranger"]):
        for name, value in keys.items():
            monkeypatch.setenv(name, value)
        pipeline.start("--log-level=debug")
        wait_for("the cause", lambda: "glue:GetSchemaVersion" in pipeline.get("/readyz")[1])
        pipeline.stop()
        assert keys["AWS_SECRET_ACCESS_KEY"] not in pipeline.log
    assert (pipeline.committed(), pipeline.topics.size(pipeline.dead_letters)) == (0, 0)

    become(aws, "reader", monkeypatch)
    pipeline.run_until_end()
    pipeline.assert_delivered(events)


def test_every_command_works(
    pipeline: Pipeline, aws: Moto, monkeypatch: pytest.MonkeyPatch
) -> None:
    become(aws, "writer", monkeypatch)
    pipeline.config["registry"] = {"kind": "glue", "url": aws.url, "registry_name": "lake"}
    pipeline.config["output"]["value"] = "keyed-row"
    pipeline.assert_every_command_works()
