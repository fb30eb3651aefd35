"""Fetches a schema by its id.

The login is REGISTRY_USER and REGISTRY_PASSWORD, or REGISTRY_TOKEN, from the environment, and
SSL_CERT_FILE names a private authority. Glue takes AWS's default credentials.
"""

import base64
import json
import os
from functools import cache
from urllib.request import Request, urlopen


@cache
def confluent(url: str, id_path: str) -> str:
    found = json.loads(_get(url, f"schemas/{id_path}"))
    if found.get("references"):
        found = json.loads(_get(url, f"schemas/{id_path}?format=resolved"))
    return str(found["schema"])


@cache
def apicurio(url: str, id_kind: str, number: int) -> str:
    path = f"globalIds/{number}?dereference=true"
    path = path if id_kind == "globalId" else f"contentIds/{number}/"
    return _get(url.partition("/apis/")[0], f"apis/registry/v2/ids/{path}")


@cache
def glue(region: str | None, version_id: str) -> str:
    # Imported here, so that only a job for Glue needs it.
    import boto3

    version = boto3.client("glue", region).get_schema_version(SchemaVersionId=version_id)
    return str(version["SchemaDefinition"])


def _get(url: str, path: str) -> str:
    request = Request(f"{url.rstrip('/')}/{path}")
    if token := os.environ.get("REGISTRY_TOKEN"):
        request.add_unredirected_header("Authorization", f"Bearer {token}")
    elif user := os.environ.get("REGISTRY_USER"):
        login = base64.b64encode(f"{user}:{os.environ['REGISTRY_PASSWORD']}".encode())
        request.add_unredirected_header("Authorization", f"Basic {login.decode()}")
    with urlopen(request, timeout=30) as reply:
        return str(reply.read().decode())
