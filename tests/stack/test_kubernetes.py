"""Checks that the rendered kustomize manifests agree with the configuration they contain."""

import re
import tomllib
from functools import cache
from pathlib import Path

import pytest
import yaml

from tests.stack.project import ROOT, Document, lakekey, run, services


@cache
def rendered(kind: str) -> Document:
    documents = yaml.safe_load_all(run("kustomize", "build", "deploy/kubernetes"))
    (document,) = (document for document in documents if document["kind"] == kind)
    return dict(document)


def pod() -> Document:
    return dict(rendered("StatefulSet")["spec"]["template"])


def container() -> Document:
    (only,) = pod()["spec"]["containers"]
    return dict(only)


def volume_at(folder: Path) -> Document:
    (mount,) = (m for m in container()["volumeMounts"] if Path(m["mountPath"]) == folder)
    (volume,) = (volume for volume in pod()["spec"]["volumes"] if volume["name"] == mount["name"])
    return dict(volume)


def config_text() -> str:
    """The file that the container's -c argument names."""
    path = Path(container()["args"][-1])
    volume = volume_at(path.parent)
    assert volume["configMap"]["name"] == rendered("ConfigMap")["metadata"]["name"]
    return str(rendered("ConfigMap")["data"][path.name])


@pytest.mark.parametrize("guarantee", ["at-least-once", "exactly-once"])
def test_lakekey_accepts_the_configuration_given_the_documented_secret(
    guarantee: str, tmp_path: Path
) -> None:
    manual = (ROOT / "docs/how-to/deploy.md").read_text()
    (source,) = container()["envFrom"]
    assert f"create secret generic {source['secretRef']['name']}" in manual
    variables = dict.fromkeys(re.findall(r"--from-literal=(\w+)=", manual), "secret")
    variables |= {entry["name"]: entry.get("value", "lakekey-0") for entry in container()["env"]}
    file = tmp_path / "lakekey.toml"
    file.write_text(config_text().replace('"at-least-once"', f'"{guarantee}"'))
    run(lakekey(), "check", "--offline", "-c", file, env=variables)


def test_the_state_has_a_writable_volume() -> None:
    (home,) = re.findall(r"XDG_STATE_HOME=(\S+)", (ROOT / "deploy/Dockerfile").read_text())
    assert "emptyDir" in volume_at(Path(home, "lakekey"))


def test_grace_periods_cover_the_drain() -> None:
    drain = int(tomllib.loads(config_text())["output"]["drain_timeout"].removesuffix("s"))
    assert pod()["spec"]["terminationGracePeriodSeconds"] >= drain + 10
    assert int(services()["lakekey"]["stop_grace_period"].removesuffix("s")) >= drain + 10


def test_each_pod_keeps_its_name_as_its_identity() -> None:
    assert tomllib.loads(config_text())["output"]["instance_id"] == "${POD_NAME}"
    (name,) = (entry for entry in container()["env"] if entry["name"] == "POD_NAME")
    assert name["valueFrom"]["fieldRef"]["fieldPath"] == "metadata.name"


def test_probes_and_service_reach_the_port_that_lakekey_listens_on() -> None:
    (port,) = container()["ports"]
    assert tomllib.loads(config_text())["http"]["listen"] == f"0.0.0.0:{port['containerPort']}"
    for probe, path in {
        "startup": "/healthz",
        "liveness": "/healthz",
        "readiness": "/readyz",
    }.items():
        assert container()[f"{probe}Probe"]["httpGet"] == {"path": path, "port": port["name"]}
    assert rendered("Service")["spec"]["ports"][0]["targetPort"] == port["name"]
    assert rendered("StatefulSet")["spec"]["serviceName"] == rendered("Service")["metadata"]["name"]


def test_selectors_match_the_pods() -> None:
    labels = pod()["metadata"]["labels"]
    assert rendered("Service")["spec"]["selector"] == labels
    for kind in ["StatefulSet", "PodDisruptionBudget"]:
        assert rendered(kind)["spec"]["selector"]["matchLabels"] == labels
