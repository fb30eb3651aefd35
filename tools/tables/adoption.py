"""Puts lakekey in front of a table that a writer has been filling, and takes it away again."""

import os
import random
import re
import shutil
import subprocess
import tomllib
from collections.abc import Iterable

from tools import product
from tools.kafka.maven import ToolError
from tools.kafka.security import AWS_REGION
from tools.servers import moto
from tools.tables import stream
from tools.tables.events import Event, Record, decode
from tools.tables.plan import WRITE
from tools.tables.producer import Feed
from tools.tables.trial import Stage

_MARCH_1 = 1_772_323_200_000
_ROWS = 300


class Source:
    """Debezium's changes of a table, in which a row keeps its path."""

    def __init__(self, feed: Feed) -> None:
        self._feed, self._random, self._version = feed, random.Random(1), 0
        self.truth: dict[str, str] = {}

    def change(self, count: int) -> None:
        records: list[tuple[str, Record]] = []
        for number in self._random.choices(range(_ROWS), k=count):
            self._version += 1
            row, status = f"r{number}", f"v{self._version}"
            place = {"country": ["DE", "IN"][number % 2], "created_at": _MARCH_1 + number * 600_000}
            columns = {"id": row, "status": status, "tags": []} | place
            is_delete = self.truth.pop(row, None) is not None and self._random.random() < 0.3
            self.truth |= {} if is_delete else {row: status}
            change = stream.Change(columns, self._version, 0, is_delete)
            records.append((row, stream.as_record(change, "envelope")))
        self._feed.write(stream.schema("envelope", is_altered=False), records)


class Writer:
    """Reads a topic from a checkpoint and stores the next one in its commit, as Streamer does."""

    def __init__(self, stage: Stage, registry: str) -> None:
        self._topics, self._registry = stage.topics, registry
        is_old = stage.release.startswith("0.")
        self._key = "deltastreamer.checkpoint.key" if is_old else "streamer.checkpoint.key.v2"
        path = product.hudi_options("id", timezone="Asia/Kolkata", output_dateformat="yyyyMMdd")
        options = {"hoodie.table.name": "orders", f"{WRITE}.precombine.field": "_event_lsn"}
        self.table = stage.table(options | {name: str(value) for name, value in path.items()})
        self.ages: list[int | None] = []

    def sync(self, checkpoint: str) -> None:
        topic, *entries = checkpoint.split(",")
        starts = {int(e.split(":")[0]): int(e.split(":")[1]) for e in entries}
        ends = ",".join(f"{n}:{end}" for n, end in sorted(self._topics.ends(topic).items()))
        events = list(self._read(topic, starts))
        self.ages += [event.age for event in events]
        stored = {f"{WRITE}.commitmeta.key.prefix": self._key, self._key: f"{topic},{ends}"}
        self.table.commit(events, stored)

    def _read(self, topic: str, starts: dict[int, int]) -> Iterable[Event]:
        for message in self._topics.read(topic):
            is_new = (message.offset() or 0) >= starts.get(message.partition() or 0, 0)
            if is_new and (event := decode(message, self._registry)):
                yield event


def violations(stage: Stage, registry: str) -> list[str]:
    feed = Feed(stage.topics, registry)
    source, writer = Source(feed), Writer(stage, registry)
    source.change(600)
    writer.sync(feed.topic)
    # The source keeps changing while the writer is stopped.
    source.change(200)
    bucket = shutil.copytree(writer.table.folder, stage.folder / "lake/orders").parent
    with moto.serve(stage.folder, {"reader": ["s3:GetObject", "s3:ListBucket"]}, [bucket]) as s3:
        variables = s3.users["reader"] | {"AWS_ENDPOINT_URL": s3.url, "AWS_REGION": AWS_REGION}
        variables["AWS_EC2_METADATA_DISABLED"] = "true"

        def lakekey(*arguments: str, must_pass: bool = True) -> str:
            line = [str(product.binary()), *arguments]
            done = subprocess.run(
                line, env=os.environ | variables, capture_output=True, text=True, check=False
            )
            if must_pass and done.returncode != 0:
                raise ToolError(f"lakekey {arguments[0]} failed:\n{done.stdout}{done.stderr}")
            return done.stdout

        file = stage.folder / "adopted.toml"
        where = ["--brokers", stage.topics.broker, "--registry", registry]
        file.write_text(
            lakekey("init", "--table", "s3://lake/orders", "--topic", feed.topic, *where)
        )
        advice = lakekey("check", "-c", str(file), must_pass=False)
        for topic, partitions in re.findall(r"--create --topic (\S+) --partitions (\d+)", advice):
            stage.topics.create(topic, int(partitions))
        is_proved = "the settings give the keys and paths" in lakekey("check", "-c", str(file))
        for _ in range(2):
            lakekey("run", "--until-end", "-c", str(file))
            source.change(100)
        output = tomllib.loads(file.read_text())["output"]["topic"]
        writer.sync(output)
        writer.sync(lakekey("checkpoint", "-c", str(file)).strip())

    found = [] if is_proved else ["check did not try the table's rows"]
    if sorted(age or 0 for age in writer.ages) != list(range(1, 1001)):
        found.append(f"the writer got {len(writer.ages)} events, and not each of 1,000 once")
    if writer.table.rows() != {row: [status] for row, status in source.truth.items()}:
        found.append("the table's rows are not the source's")
    stored = dict(writer.table.select("_hoodie_record_key", "_hoodie_partition_path"))
    for message in stage.topics.read(output):
        values = dict(message.headers() or []).values()
        key, path = (value.decode() for value in values if isinstance(value, bytes))
        if stored.get(key, path) != path:
            found.append(f"lakekey gave {key} the path {path}, and Hudi {stored[key]}")
    return found
