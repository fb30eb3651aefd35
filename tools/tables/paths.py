"""Shows that a table of keyed rows has the keys, paths and buckets that lakekey computed."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from tools import product
from tools.kafka import murmur2
from tools.tables.events import Record, decode
from tools.tables.plan import WRITE
from tools.tables.producer import Feed
from tools.tables.trial import OUTPUT_PARTITIONS, Stage

OPERATIONS = ["upsert", "bulk_insert"]

_COLUMNS = {"id": "string", "country": ["null", "string"], "city": "string", "created_at": "long"}
_SCHEMA: Record = {
    "type": "record",
    "name": "Row",
    "fields": [{"name": name, "type": kind} for name, kind in _COLUMNS.items()],
}
_COUNTRIES = ["DE", None, "", "a b", "50%2F", "x=y", "A/B"]


@dataclass(frozen=True)
class Layout:
    options: dict[str, str]
    # One of the paths that the rows must get.
    example: str


def _fields(path: str, key: str = "id") -> dict[str, str]:
    return {f"{WRITE}.recordkey.field": key, f"{WRITE}.partitionpath.field": path}


_HIVE = {f"{WRITE}.hive_style_partitioning": "true"}
_ENCODED = {f"{WRITE}.partitionpath.urlencode": "true"}
_BUCKETS = {"hoodie.index.type": "BUCKET", "hoodie.bucket.index.num.buckets": "3"}
LAYOUTS = {
    "the default partition": Layout(_fields("country"), "__HIVE_DEFAULT_PARTITION__"),
    "hive style and URL encoding": Layout(
        _fields("country,city") | _HIVE | _ENCODED, "country=A%2FB/city=x%3Ay"
    ),
    "several levels": Layout(
        {name: str(value) for name, value in product.hudi_options("id").items()}, "A/B/2026/03/01"
    ),
    "no partition": Layout(_fields(""), ""),
    "buckets of a composite key": Layout(_fields("country", "id,created_at") | _BUCKETS, "DE"),
}


def feed(stage: Stage, registry: str) -> str:
    """A topic with a few rows of each awkward value."""
    rows = [
        {"id": str(number), "country": country, "city": "x:y", "created_at": 1_772_323_200_000}
        for number, (country, _) in enumerate(itertools.product(_COUNTRIES, range(4)))
    ]
    source = Feed(stage.topics, registry)
    source.write(_SCHEMA, [(str(row["id"]), row) for row in rows])
    return source.topic


def violations(
    stage: Stage, registry: str, topic: str, layout: Layout, operation: str
) -> Iterator[str]:
    own = {"hoodie.table.name": "rows", f"{WRITE}.operation": operation}
    config = stage.configure(topic, registry, layout.options | own)
    config["output"]["value"] = "keyed-row"
    stage.lakekey(config, "run", "--until-end")
    messages = list(stage.topics.read(str(config["output"]["topic"])))
    events = [event for message in messages if (event := decode(message, registry))]
    table = stage.table_behind(config)
    table.commit(events)

    routes = {
        (event.row["lake_key"], event.row["lake_path"]): message.partition()
        for event, message in zip(events, messages, strict=True)
    }
    stored = table.select("_hoodie_record_key", "_hoodie_partition_path", "_hoodie_file_name")
    if len(stored) != stage.topics.size(topic):
        yield f"the table has {len(stored)} rows of {stage.topics.size(topic)}"
    if layout.example not in {path for _, path, _ in stored}:
        yield f"no row is under {layout.example!r}"
    for key, path, file in stored:
        if (key, path) not in routes:
            yield f"lakekey gave no row the key {key!r} and the path {path!r}"
        elif not (table.folder / path / file).is_file():
            yield f"{file} is not in the folder {path!r}"
        # A bucket's files begin with its number, and routing adds that to the path's partition.
        elif "hoodie.index.type" in layout.options:
            step = (routes[key, path] or 0) - murmur2.partition(path, OUTPUT_PARTITIONS)
            if int(file[:8]) != step % OUTPUT_PARTITIONS:
                yield f"{key!r} is in bucket {file[:8]}, and was routed by another"
