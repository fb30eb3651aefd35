import re
from collections.abc import Iterator
from functools import partial

import pytest
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from tests.interop.events import Event
from tests.interop.pipeline import GUARANTEES, Pipeline
from tests.interop.tokens import CLIENT_SECRET, token_endpoint
from tools.kafka import security
from tools.kafka.cluster import Cluster
from tools.kafka.topics import wait_for

WRONG_SECRET = "n0t-the-right-one"

Connections = dict[str, dict[str, object]]


@pytest.fixture(scope="module")
def connections(cluster: Cluster) -> Iterator[Connections]:
    """The [kafka] table for each way of connecting."""

    def over(listener: str, settings: dict[str, str]) -> dict[str, object]:
        return {
            "bootstrap.servers": cluster.bootstrap(listener),
            "security.protocol": security.LISTENERS[listener],
            "ssl.ca.location": str(cluster.certificates / "ca.pem"),
            **settings,
        }

    certificate = {
        "ssl.certificate.location": str(cluster.certificates / "client.pem"),
        "ssl.key.location": str(cluster.certificates / "client.key"),
    }
    account = {"sasl.username": security.USER, "sasl.password": security.PASSWORD}
    with token_endpoint(cluster.certificates) as url:
        oidc = {
            "sasl.mechanism": "OAUTHBEARER",
            "sasl.oauthbearer.method": "oidc",
            "sasl.oauthbearer.token.endpoint.url": url,
            "sasl.oauthbearer.client.id": security.USER,
            "sasl.oauthbearer.client.secret": CLIENT_SECRET,
        }
        yield {
            "TLS": over("TLS", {}),
            "mutual TLS": over("MTLS", certificate),
            "no client certificate": over("MTLS", {}),
            "OIDC": over("SASL", oidc),
        } | {
            mechanism: over("SASL", {"sasl.mechanism": mechanism, **account})
            for mechanism in ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
        }


@pytest.mark.parametrize(
    "way", ["TLS", "mutual TLS", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OIDC"]
)
def test_records_flow_over_a_secured_connection(
    pipeline: Pipeline, connections: Connections, way: str
) -> None:
    pipeline.config["kafka"] = connections[way]
    events = pipeline.orders.events(range(100))
    pipeline.send(events)
    pipeline.run_until_end()

    pipeline.assert_delivered(events)
    assert security.PASSWORD not in pipeline.log
    assert CLIENT_SECRET not in pipeline.log


def test_oidc_over_https_and_the_brokers_tls_trust_the_systems_authorities(
    pipeline: Pipeline, cluster: Cluster, connections: Connections, monkeypatch: pytest.MonkeyPatch
) -> None:
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    events = pipeline.orders.events(range(10))
    pipeline.send(events)
    with token_endpoint(cluster.certificates, "https") as url:
        pipeline.config["kafka"] = connections["OIDC"] | {
            "sasl.oauthbearer.token.endpoint.url": url,
            "debug": "security",
        }
        authority = pipeline.config["kafka"].pop("ssl.ca.location")
        # Tests must not modify the system's CA store, so check in the debug log that it is loaded.
        pipeline.start("--log-level=debug")
        for client in ("https", "kafka"):
            loaded = re.compile(f'certificate location for {client} to "/etc/')
            wait_for(
                f"the store for {client}", partial(lambda p: p.search(pipeline.log), loaded), 30
            )
        wait_for("the refusal", lambda: "certificate" in pipeline.get("/readyz")[1].lower())
        pipeline.stop()

        pipeline.config["kafka"]["ssl.ca.location"] = authority
        monkeypatch.setenv("SSL_CERT_FILE", str(authority))
        pipeline.run_until_end()
    pipeline.assert_delivered(events)


@pytest.mark.parametrize(
    ("way", "change", "reason"),
    [
        ("PLAIN", {"sasl.password": WRONG_SECRET}, "authentication"),
        ("SCRAM-SHA-512", {"sasl.password": WRONG_SECRET}, "authentication"),
        ("OIDC", {"sasl.oauthbearer.client.secret": WRONG_SECRET}, "token"),
        ("no client certificate", {}, "certificate"),
    ],
)
def test_refused_credentials_leave_lakekey_live_but_not_ready_and_stay_secret(
    pipeline: Pipeline, connections: Connections, way: str, change: dict[str, str], reason: str
) -> None:
    pipeline.config["kafka"] = connections[way] | change
    pipeline.start("--log-level=debug")
    pipeline.await_readiness(503)
    wait_for(
        f"/readyz to name the {reason}", lambda: reason in pipeline.get("/readyz")[1].lower(), 60
    )
    outage = 'lakekey_outage{cause="credentials"}'
    wait_for("the metric to name the cause", lambda: pipeline.metrics()[outage] == 1, 60)

    assert pipeline.get("/readyz")[0] == 503
    assert pipeline.get("/healthz")[0] == 200
    assert pipeline.metrics()["lakekey_ready"] == 0
    warnings = [line for line in pipeline.log.splitlines() if "DEBUG" not in line]
    assert any(reason in line.lower() for line in warnings)
    shown = pipeline.get("/readyz")[1] + pipeline.get("/metrics")[1]
    pipeline.stop()
    assert WRONG_SECRET not in shown + pipeline.log


@pytest.mark.parametrize("guarantee", GUARANTEES)
@pytest.mark.parametrize("denied", ["output", "dead_letters"])
def test_the_committed_offset_never_passes_an_unauthorised_write(
    pipeline: Pipeline, connections: Connections, denied: str, guarantee: str
) -> None:
    pipeline.config["kafka"] = connections["PLAIN"]
    pipeline.config["output"] |= {"guarantee": guarantee, "drain_timeout": "3s"}
    before = pipeline.orders.events(range(30))
    pipeline.send(before)
    pipeline.start()
    pipeline.await_committed(len(before))

    # One input partition gets the refused record, and then a record bound for the other topic.
    good, bad = pipeline.orders.event(30), Event(b"33", b"not Avro")
    admin = pipeline.topics.admin
    topic = (ResourceType.TOPIC, getattr(pipeline, denied), ResourcePatternType.LITERAL)
    allow = (*topic, f"User:{security.USER}", "*", AclOperation.ALL, AclPermissionType.ALLOW)
    deny = (*topic, f"User:{security.USER}", "*", AclOperation.WRITE, AclPermissionType.DENY)
    for created in admin.create_acls([AclBinding(*allow), AclBinding(*deny)]).values():
        created.result()
    wait_for("the ACL", lambda: admin.describe_acls(AclBindingFilter(*deny)).result())
    pipeline.send([good, bad] if denied == "output" else [bad, good])

    wait_for("lakekey to report the refusal", lambda: "authoriz" in pipeline.log.lower(), 60)
    pipeline.stop()
    assert pipeline.committed() == len(before)

    for deleted in admin.delete_acls([AclBindingFilter(*deny)]).values():
        deleted.result()
    wait_for("the ACL to go", lambda: not admin.describe_acls(AclBindingFilter(*deny)).result())
    pipeline.run_until_end()
    pipeline.assert_delivered([*before, good], repeats=guarantee == "at-least-once")
    assert {letter.key() for letter in pipeline.topics.read(pipeline.dead_letters)} == {bad.key}
