"""One Kafka Connect worker, with Apicurio's Avro converter on its class path."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from tools.kafka.cluster import free_ports
from tools.kafka.maven import class_path
from tools.servers import java


def class_paths() -> list[str]:
    """Returns the class paths of Kafka Connect and of the converter."""
    return [class_path(Path(__file__).with_name(p) / "pom.xml") for p in ("connect", "converter")]


@contextmanager
def serve(
    folder: Path,
    broker: str,
    connectors: Sequence[str],
    settings: Mapping[str, str],
    jars: Sequence[str] = (),
) -> Iterator[java.Program]:
    """Each connector is the text of a properties file. `settings` are the worker's."""
    worker = {
        "bootstrap.servers": broker,
        "listeners": f"http://127.0.0.1:{free_ports(1)[0]}",
        "offset.storage.file.filename": str(folder / "connect.offsets"),
        "key.converter": "org.apache.kafka.connect.json.JsonConverter",
        "value.converter": "org.apache.kafka.connect.json.JsonConverter",
        **settings,
    }
    files = []
    for number, text in enumerate([java.properties_text(worker), *connectors]):
        files.append(folder / f"connect-{number}.properties")
        files[-1].write_text(text)
    own, converter = class_paths()
    main = ["-cp", os.pathsep.join([own, *jars, converter])]
    main.append("org.apache.kafka.connect.cli.ConnectStandalone")
    with java.running(folder / "connect.log", *main, *map(str, files)) as program:
        yield program
