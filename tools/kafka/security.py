"""Certificates, accounts and broker settings of a secured test cluster."""

import base64
import json
import subprocess
from pathlib import Path

from tools.kafka.maven import ToolError, require

# SASL offers PLAIN, both SCRAMs and OAUTHBEARER, all over TLS. IAM mocks Amazon MSK.
LISTENERS = {"TLS": "SSL", "MTLS": "SSL", "SASL": "SASL_SSL", "IAM": "SASL_SSL"}
USER = "lakekey"
PASSWORD = "p@ss:w/rd-for-tests"
TOKEN_AUDIENCE = "kafka"
TOKEN_ISSUER = "lakekey-tests"
TOKEN_KEY_ID = "test-key"
AWS_SECRET = "dummy-aws-secret"
AWS_REGION = "eu-west-1"

_MODULES = "org.apache.kafka.common.security"


def generate(folder: Path) -> None:
    """Writes ca.pem, a key and a certificate for broker and client, and the token signing key."""
    folder.mkdir(parents=True)
    new_key = "-newkey rsa:2048 -nodes"
    _openssl(
        folder,
        f"req -x509 {new_key} -days 30 -subj /CN=lakekey-test-ca -keyout ca.key -out ca.pem",
    )
    (folder / "names.cnf").write_text("subjectAltName=DNS:localhost,IP:127.0.0.1\n")
    for serial, name in enumerate(["broker", "client"], start=1):
        _openssl(folder, f"req {new_key} -subj /CN={name} -keyout {name}.key -out {name}.csr")
        _openssl(
            folder,
            f"x509 -req -in {name}.csr -CA ca.pem -CAkey ca.key -set_serial {serial} -days 30"
            f" -extfile names.cnf -out {name}.pem",
        )
    store = (folder / "broker.key").read_text() + (folder / "broker.pem").read_text()
    (folder / "broker-store.pem").write_text(store)

    _openssl(folder, "genrsa -out token.key 2048")
    modulus = _openssl(folder, "rsa -in token.key -noout -modulus").strip().split("=")[1]
    key = {"kty": "RSA", "alg": "RS256", "use": "sig", "kid": TOKEN_KEY_ID, "e": "AQAB"}
    key["n"] = base64url(bytes.fromhex(modulus))
    (folder / "jwks.json").write_text(json.dumps({"keys": [key]}))


def compile_validator(folder: Path, jars: str) -> None:
    """Puts the IAM listener's classes in `folder`, which must be on the broker's class path."""
    source = Path(__file__).with_name("IamValidator.java")
    javac = [require("javac", "to build the IAM listener"), "-proc:none", "-cp", jars]
    subprocess.run([*javac, "-d", folder, source], check=True)


def base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def broker_settings(folder: Path) -> dict[str, str]:
    sasl, iam = "listener.name.sasl", "listener.name.iam"
    scram = f"{_MODULES}.scram.ScramLoginModule required;"
    oauth = f"{_MODULES}.oauthbearer.OAuthBearer"
    return {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": str(folder / "broker-store.pem"),
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": str(folder / "ca.pem"),
        "listener.name.mtls.ssl.client.auth": "required",
        f"{sasl}.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
        f"{sasl}.plain.sasl.jaas.config": (
            f'{_MODULES}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
        ),
        f"{sasl}.scram-sha-256.sasl.jaas.config": scram,
        f"{sasl}.scram-sha-512.sasl.jaas.config": scram,
        f"{sasl}.oauthbearer.sasl.jaas.config": f"{oauth}LoginModule required;",
        f"{sasl}.oauthbearer.sasl.server.callback.handler.class": (
            f"{oauth}ValidatorCallbackHandler"
        ),
        f"{iam}.sasl.enabled.mechanisms": "OAUTHBEARER",
        f"{iam}.oauthbearer.sasl.jaas.config": f"{oauth}LoginModule required;",
        f"{iam}.oauthbearer.sasl.server.callback.handler.class": "IamValidator",
        f"{iam}.oauthbearer.connections.max.reauth.ms": "4000",
        "sasl.oauthbearer.jwks.endpoint.url": _jwks_url(folder),
        "sasl.oauthbearer.expected.audience": TOKEN_AUDIENCE,
        "sasl.oauthbearer.expected.issuer": TOKEN_ISSUER,
        # Everything is allowed until a test adds an ACL, which it does over the plain listener.
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "allow.everyone.if.no.acl.found": "true",
        "super.users": "User:ANONYMOUS",
    }


def jvm_options(folder: Path) -> list[str]:
    allowed = f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={_jwks_url(folder)}"
    return [allowed, f"-Diam.secret={AWS_SECRET}", f"-Diam.region={AWS_REGION}"]


def format_options() -> list[str]:
    return [
        f"--add-scram=SCRAM-SHA-{bits}=[name={USER},password={PASSWORD}]" for bits in (256, 512)
    ]


def _jwks_url(folder: Path) -> str:
    return (folder / "jwks.json").as_uri()


def _openssl(folder: Path, arguments: str) -> str:
    command = [require("openssl", "to make test certificates"), *arguments.split()]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise ToolError(f"openssl {arguments} failed: {done.stderr}")
    return done.stdout
