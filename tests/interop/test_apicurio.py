"""Tests against a real Apicurio, with messages from its own converter."""

import json
import urllib.request
from collections.abc import Iterator

import pytest

from tests.interop.events import Event
from tests.interop.pipeline import Pipeline
from tests.interop.vendors import Serializer
from tools import product
from tools.servers import apicurio, connect

NO_HEADERS = {"headers.enabled": "false"}
# For each form: the converter's settings, and the matching lakekey settings.
FORMS: dict[str, tuple[dict[str, str], dict[str, object]]] = {
    "global id in a header": ({}, {}),
    "content id in a header, references": (
        {"use-id": "contentId", "dereference-schema": "false"},
        {},
    ),
    "global id in eight bytes, references": (NO_HEADERS | {"dereference-schema": "false"}, {}),
    "content id in eight bytes": (NO_HEADERS | {"use-id": "contentId"}, {"use_id": "contentId"}),
    "global id in four bytes": (NO_HEADERS | {"as-confluent": "true"}, {"id_bytes": 4}),
}


def post(url: str, body: object, **headers: str) -> None:
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    headers["Content-Type"] = "application/json"
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    product.LOOPBACK.open(request, timeout=60).close()


@pytest.fixture(scope="module")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    with apicurio.serve(tmp_path_factory.mktemp("apicurio")) as url:
        # Register one schema under many global ids, so that global ids and content ids never
        # coincide.
        for number in range(30):
            artifacts = f"{url}{apicurio.OWN_API}/groups/default/artifacts"
            post(
                artifacts, "int", X_Registry_ArtifactId=f"n{number}", X_Registry_ArtifactType="AVRO"
            )
        yield url


@pytest.fixture(scope="module")
def converter(tmp_path_factory: pytest.TempPathFactory) -> Serializer:
    return Serializer("ApicurioLines", connect.class_paths(), tmp_path_factory.mktemp("classes"))


def of_converter(server: str, settings: dict[str, str]) -> dict[str, str]:
    own = {"url": server + apicurio.OWN_API, "auto-register": "true", **settings}
    return {f"apicurio.registry.{name}": value for name, value in own.items()}


def set_up(
    pipeline: Pipeline, server: str, converter: Serializer, form: str
) -> tuple[list[Event], dict[str, str]]:
    theirs, ours = FORMS[form]
    pipeline.config["registry"] = {
        "kind": "apicurio",
        "url": server,
        "not_found_grace": "200ms",
    } | ours
    events = converter.orders(pipeline.input, of_converter(server, theirs), 20)
    pipeline.send(events)
    return events, of_converter(server, theirs)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_forwarded_whole_and_as_keyed_rows_that_the_converter_reads(
    pipeline: Pipeline, server: str, converter: Serializer, form: str
) -> None:
    events, settings = set_up(pipeline, server, converter, form)
    assert "20 of the newest 20 records would be delivered" in pipeline.command("check")
    pipeline.run_until_end()
    pipeline.assert_delivered(events)

    keyed = pipeline.topics.create(f"{pipeline.output}.keyed", 2)
    pipeline.config["output"] = {"topic": keyed, "value": "keyed-row"}
    pipeline.config["input"] |= {"group": keyed, "reader_schema": "latest"}
    pipeline.run_until_end()
    converter.assert_keyed_rows(keyed, settings, pipeline.topics.read(keyed), events)
    artifact = f"{server}{apicurio.OWN_API}/groups/default/artifacts/{keyed}-value"
    assert product.fetch(f"{artifact}/meta")["version"] == "2"
    assert "channel" in str(product.fetch(artifact))


@pytest.mark.parametrize(
    ("form", "settings", "advice"),
    [
        ("global id in a header", {"kind": "confluent"}, 'kind = "apicurio"'),
        ("content id in eight bytes", {"kind": "confluent"}, 'kind = "apicurio"'),
        ("content id in eight bytes", {}, 'use_id = "contentId"'),
        ("global id in four bytes", {}, "id_bytes = 4"),
    ],
)
def test_check_names_the_setting_that_would_read_the_bytes(
    pipeline: Pipeline,
    server: str,
    converter: Serializer,
    form: str,
    settings: dict[str, object],
    advice: str,
) -> None:
    set_up(pipeline, server, converter, form)
    url = server + apicurio.CONFLUENT_API
    pipeline.config["registry"] = {
        "kind": "apicurio",
        "url": url,
        "not_found_grace": "200ms",
    } | settings
    assert advice in " ".join(pipeline.command("check", code=1).split())


def test_every_command_works(pipeline: Pipeline, server: str) -> None:
    pipeline.config["registry"] = {"kind": "apicurio", "url": server, "group_id": "shop"}
    pipeline.config["output"]["value"] = "keyed-row"
    pipeline.assert_every_command_works()
    assert "takes the rows of schema" in pipeline.command("check")


def test_an_unknown_id_is_a_dead_letter_and_a_wrong_url_is_not(
    pipeline: Pipeline, server: str
) -> None:
    pipeline.send([Event(b"1", b"\0" + (1 << 20).to_bytes(8) + b"\2")])
    registry = {"kind": "apicurio", "url": f"{server}/elsewhere", "not_found_grace": "200ms"}
    pipeline.config["registry"] = {**registry}
    assert "check the URL" in pipeline.command("audit", code=1)
    pipeline.config["registry"]["url"] = server
    pipeline.run_until_end()
    assert json.loads(pipeline.command("dlq", "list", "--json"))["reason"] == "unknown_schema"


def test_a_rule_that_refuses_keyed_rows_stops_the_run(
    pipeline: Pipeline, server: str, converter: Serializer
) -> None:
    set_up(pipeline, server, converter, "global id in a header")
    artifacts, name = (
        f"{server}{apicurio.OWN_API}/groups/default/artifacts",
        f"{pipeline.output}-value",
    )
    post(artifacts, "long", X_Registry_ArtifactId=name, X_Registry_ArtifactType="AVRO")
    post(f"{artifacts}/{name}/rules", {"type": "COMPATIBILITY", "config": "BACKWARD"})
    pipeline.config["output"]["value"] = "keyed-row"
    assert "refuses the rows" in " ".join(pipeline.command("check", code=1).split())
    assert "Incompatible" in pipeline.command("run", "--until-end", code=1)
    assert (pipeline.committed(), pipeline.topics.size(pipeline.dead_letters)) == (0, 0)
