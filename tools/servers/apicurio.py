"""Apicurio Registry, in memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tools import product
from tools.kafka.cluster import free_ports
from tools.servers import java

CONFLUENT_API = "/apis/ccompat/v6"
OWN_API = "/apis/registry/v2"


@contextmanager
def serve(folder: Path) -> Iterator[str]:
    """Yields the server's base URL, to which the caller appends one of the two API paths."""
    (port,) = free_ports(1)
    (jar,) = java.unpack("apicurio-registry-app", folder / "apicurio").rglob("*runner.jar")
    address = ["-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={port}"]
    with java.running(folder / "apicurio.log", *address, "-jar", str(jar)) as server:
        path = f"{CONFLUENT_API}/subjects"
        server.wait_for("Apicurio's first answer", lambda: product.get(port, path)[0] == 200)
        yield f"http://127.0.0.1:{port}"
