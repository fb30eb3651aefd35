"""The Spark job's decoding of each framing that lakekey writes, against a registry with a login."""

import base64
import json
import os
import threading
import uuid
import zlib
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest import mock

from pyspark.sql import SparkSession
from pyspark.sql import functions as sql

import avro_values

_SCHEMA = json.dumps({"type": "record", "name": "R", "fields": [{"name": "id", "type": "string"}]})
_DATUM, _GUID, _ID = b"\x04ok", uuid.UUID(int=7), (7).to_bytes(8)
_ANSWERS = {
    "/schemas/ids/7": json.dumps({"schema": _SCHEMA}),
    f"/schemas/guids/{_GUID}": json.dumps({"schema": _SCHEMA}),
    "/apis/registry/v2/ids/globalIds/7?dereference=true": _SCHEMA,
    "/apis/registry/v2/ids/contentIds/8/": _SCHEMA,
}
# The registry's options, and records as a value and its headers.
_CASES: list[tuple[dict[str, str], list[tuple[bytes, dict[str, bytes]]]]] = [
    (
        {"kind": "confluent"},
        [
            (_ID[3:] + _DATUM, {}),
            (_DATUM, {"__value_schema_id": _ID[3:]}),
            (_DATUM, {"__value_schema_id": b"\1" + _GUID.bytes}),
        ],
    ),
    (
        {"kind": "apicurio", "id_bytes": "8"},
        [
            (b"\0" + _ID + _DATUM, {}),
            (_DATUM, {"apicurio.value.globalId": _ID}),
            (_DATUM, {"apicurio.value.contentId": (8).to_bytes(8)}),
        ],
    ),
    (
        {"kind": "apicurio", "id_bytes": "4", "use_id": "contentId"},
        [((8).to_bytes(5) + _DATUM, {})],
    ),
    (
        {"kind": "glue", "region": "eu-west-1"},
        [
            (b"\3\0" + _GUID.bytes + _DATUM, {}),
            (b"\3\5" + _GUID.bytes + zlib.compress(_DATUM), {}),
        ],
    ),
]


class _Registry(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        is_known = self.headers["Authorization"] == f"Basic {base64.b64encode(b'me:pw').decode()}"
        self._answer(_ANSWERS.get(self.path) if is_known else None)

    def do_POST(self) -> None:
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_known = asked["SchemaVersionId"] == str(_GUID)
        self._answer(json.dumps({"SchemaDefinition": _SCHEMA}) if is_known else None)

    def _answer(self, body: str | None) -> None:
        self.send_response_only(200 if body else 403)
        self.end_headers()
        self.wfile.write((body or "").encode())


def violations(spark: SparkSession) -> Iterator[str]:
    with HTTPServer(("127.0.0.1", 0), _Registry) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        variables = {"REGISTRY_USER": "me", "REGISTRY_PASSWORD": "pw", "AWS_ENDPOINT_URL": url}
        variables |= {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b"}
        with mock.patch.dict(os.environ, variables):
            for registry, records in _CASES:
                if (ids := _decoded(spark, registry | {"url": url}, records)) != ["ok"] * len(
                    records
                ):
                    yield f"{registry} gives {ids}"
        server.shutdown()


def _decoded(
    spark: SparkSession, registry: dict[str, str], records: list[tuple[bytes, dict[str, bytes]]]
) -> list[str]:
    framing = avro_values.Framing({f"lakekey.registry.{k}": v for k, v in registry.items()})
    rows = [(value, list(headers.items())) for value, headers in records]
    columns = "value binary, headers array<struct<key: string, value: binary>>"
    labelled = spark.createDataFrame(rows, columns).withColumn("label", framing.label())
    return [
        event.id
        for (label,) in labelled.select("label").collect()
        for (event,) in labelled.where(sql.col("label") == label)
        .select(framing.decode(label))
        .collect()
    ]
