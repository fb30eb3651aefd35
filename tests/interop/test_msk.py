"""A real broker whose listener verifies IAM tokens, and makes clients log in again."""

import json
import re
import sys
import time
from pathlib import Path

import pytest

from tests.interop.pipeline import GUARANTEES, Pipeline
from tools.kafka.cluster import Cluster
from tools.kafka.security import AWS_SECRET
from tools.kafka.topics import unique, wait_for

LIFE_SECONDS = 8
SESSION = "session/token+="
# A credential_process that issues credentials which the listener accepts only briefly.
SHORT_LIVED = f"""
import datetime, json, sys, time
end = int(time.time()) + {LIFE_SECONDS}
print(json.dumps({{
    "Version": 1, "AccessKeyId": sys.argv[1], "SecretAccessKey": {json.dumps(AWS_SECRET)},
    "SessionToken": f"{{end * 1000}};{SESSION}",
    "Expiration": datetime.datetime.fromtimestamp(end, datetime.UTC).isoformat(),
}}))
"""


@pytest.fixture(autouse=True)
def over_iam(pipeline: Pipeline, cluster: Cluster) -> None:
    pipeline.config["kafka"] = {
        "bootstrap.servers": cluster.bootstrap("IAM"),
        "sasl.mechanism": "AWS_MSK_IAM",
        "ssl.ca.location": str(cluster.certificates / "ca.pem"),
    }


def test_every_command_logs_in(pipeline: Pipeline, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", AWS_SECRET)
    # A new contract topic makes the admin client log in too, to create it.
    pipeline.config["contract"] = {"topic": unique("contracts")}
    pipeline.assert_every_command_works()


@pytest.mark.parametrize("guarantee", GUARANTEES)
def test_tokens_are_renewed_before_they_expire_whether_busy_or_idle(
    pipeline: Pipeline,
    cluster: Cluster,
    guarantee: str,
    tmp_path: Path,
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    key, script, profile = unique("key"), tmp_path / "credentials.py", tmp_path / "config"
    script.write_text(SHORT_LIVED)
    profile.write_text(f"[profile lake]\ncredential_process = {sys.executable} {script} {key}\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(profile))
    monkeypatch.setenv("AWS_PROFILE", "lake")
    pipeline.config["output"]["guarantee"] = guarantee
    pipeline.start("--log-level=debug")

    events = pipeline.orders.events(range(60))
    for first in range(0, 50, 5):
        pipeline.send(events[first : first + 5])
        time.sleep(LIFE_SECONDS / 8)
    pipeline.await_committed(50)
    time.sleep(LIFE_SECONDS + 2)
    pipeline.send(events[50:])
    pipeline.await_committed(60)
    assert pipeline.get("/readyz")[0] == 200
    assert pipeline.stop() == 0

    pipeline.assert_delivered(events)
    assert len(set(re.findall(rf"IAM accepted {key} until (\d+)", cluster.log(1)))) >= 3
    assert f"IAM refused: {key}" not in cluster.log(1)
    # A token is a base64-encoded URL, so every token starts with "aHR0cHM6".
    assert not [secret for secret in (AWS_SECRET, SESSION, "aHR0cHM6") if secret in pipeline.log]


@pytest.mark.parametrize(
    ("secret", "reason"), [("n0t-the-right-one", "authentication"), (None, "no aws credentials")]
)
def test_wrong_or_missing_credentials_are_an_outage(
    pipeline: Pipeline, secret: str | None, reason: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    if secret:
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", secret)
    pipeline.start()
    wait_for(f"/readyz to name {reason}", lambda: reason in pipeline.get("/readyz")[1].lower())
    outage = 'lakekey_outage{cause="credentials"}'
    wait_for("the metric to name the cause", lambda: pipeline.metrics()[outage] == 1)
    assert pipeline.stop() == 0
