"""moto as a mock AWS on loopback, which checks each request's signature and permissions."""

import json
import subprocess
import sys
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import boto3

from tools import product
from tools.kafka.cluster import free_ports
from tools.kafka.security import AWS_REGION
from tools.kafka.topics import wait_for


@dataclass(frozen=True)
class Moto:
    url: str
    # Each user's environment variables for AWS's default credential chain.
    users: dict[str, dict[str, str]]

    def client(self, service: str, user: str) -> Any:  # noqa: ANN401
        keys = {name.lower(): value for name, value in self.users[user].items()}
        return boto3.client(service, AWS_REGION, endpoint_url=self.url, **keys)


@contextmanager
def serve(
    folder: Path, rights: Mapping[str, Sequence[str]], buckets: Sequence[Path] = ()
) -> Iterator[Moto]:
    """`rights` has the actions that each user is allowed, and `buckets` are copied to S3."""
    (port,) = free_ports(1)
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with (
        (folder / "moto.log").open("wb") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as server,
    ):
        try:
            wait_for("moto's first answer", lambda: product.get(port, "/moto-api/")[0] == 200)
            moto = Moto(f"http://127.0.0.1:{port}", {"setup": _variables("dummy", "dummy")})
            for user, actions in rights.items():
                moto.users[user] = _add_user(moto, user, actions)
            for bucket in buckets:
                _upload(moto, bucket)
            # Turn on authentication for every later request.
            headers = {"Content-Type": "text/plain"}
            request = urllib.request.Request(f"{moto.url}/moto-api/reset-auth", b"0", headers)
            product.LOOPBACK.open(request, timeout=30).close()
            yield moto
        finally:
            server.kill()


def _upload(moto: Moto, bucket: Path) -> None:
    s3 = moto.client("s3", "setup")
    s3.create_bucket(
        Bucket=bucket.name, CreateBucketConfiguration={"LocationConstraint": AWS_REGION}
    )
    for file in filter(Path.is_file, bucket.rglob("*")):
        s3.put_object(Bucket=bucket.name, Key=str(file.relative_to(bucket)), Body=file.read_bytes())


def _add_user(moto: Moto, user: str, actions: Sequence[str]) -> dict[str, str]:
    iam = moto.client("iam", "setup")
    iam.create_user(UserName=user)
    statement = {"Effect": "Allow", "Action": list(actions), "Resource": "*"}
    policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    iam.put_user_policy(UserName=user, PolicyName="rights", PolicyDocument=policy)
    key = iam.create_access_key(UserName=user)["AccessKey"]
    return _variables(key["AccessKeyId"], key["SecretAccessKey"])


def _variables(key: str, secret: str) -> dict[str, str]:
    return {"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": secret}
