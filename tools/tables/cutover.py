"""Moves a Spark stream into Hudi's own sink behind lakekey and back, as the manual says."""

import json
import os
import re
import subprocess
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path

from pyspark.sql import functions as sql
from pyspark.sql.avro.functions import from_avro

from tools import product
from tools.kafka.maven import ToolError
from tools.kafka.topics import unique
from tools.spark.session import read_properties, use_settings
from tools.tables.columns import record
from tools.tables.plan import WRITE
from tools.tables.producer import Feed
from tools.tables.table import Table, WriterError
from tools.tables.trial import Stage

_MANUAL = product.ROOT / "docs/how-to/existing-table.md"
_SCHEMA = record("Order", id="string", country="string", status="string", version="long")
_EVENTS = 40
_OWN_OPTIONS = {
    "hoodie.table.name": "sales",
    f"{WRITE}.recordkey.field": "id",
    f"{WRITE}.partitionpath.field": "country",
    f"{WRITE}.precombine.field": "version",
    # An insert stores a repeated event twice, so the rows show repeats as well as gaps.
    f"{WRITE}.operation": "insert",
    "hoodie.merge.allow.duplicate.on.inserts": "true",
    "hoodie.metadata.enable": "false",
    "hoodie.embed.timeline.server": "false",
}


def _block(phrase: str) -> str:
    """The manual's block of code that holds the phrase."""
    blocks = re.findall(r"(?ms)^ *```\w+\n(.*?)^ *```", _MANUAL.read_text())
    found: list[str] = [block for block in blocks if phrase in block]
    if len(found) != 1:
        raise ToolError(f"{_MANUAL} has {len(found)} blocks with {phrase!r}")
    return found[0]


def _shell(folder: Path, commands: str, *, must_pass: bool = True) -> str:
    path = f"{product.binary().parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", commands],
        cwd=folder,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
        check=False,
    )
    if must_pass and done.returncode != 0:
        raise ToolError(f"{commands} failed:\n{done.stdout}{done.stderr}")
    return done.stdout.strip()


def _stream(stage: Stage, table: Table, checkpoint: Path, options: Mapping[str, str]) -> None:
    """Runs to the topic's end, in two batches for each lot of events."""
    use_settings(stage.spark, options)
    source = {"kafka.bootstrap.servers": stage.topics.broker, "maxOffsetsPerTrigger": _EVENTS // 2}
    records = stage.spark.readStream.load(format="kafka", **source | dict(options))
    event = from_avro(sql.expr("substring(value, 6)"), json.dumps(_SCHEMA))
    sink = records.select(event.alias("event")).select("event.*").writeStream.format("hudi")
    sink = sink.options(**_OWN_OPTIONS | dict(options), checkpointLocation=str(checkpoint))
    try:
        sink.trigger(availableNow=True).start(str(table.folder)).awaitTermination()
    except Exception as error:
        raise WriterError("stream", error) from error


def violations(stage: Stage, registry: str) -> Iterator[str]:
    feed, table = Feed(stage.topics, registry), stage.table({})
    folder = stage.folder / unique("cutover")
    folder.mkdir()
    sent: list[str] = []

    def produce() -> None:
        rows = [f"r{len(sent) + number}" for number in range(_EVENTS)]
        sent.extend(rows)
        values = {"country": "DE", "status": "new", "version": 1}
        feed.write(_SCHEMA, [(row, {"id": row} | values) for row in rows])

    def faults(step: str) -> Iterator[str]:
        rows = table.rows()
        missing = [row for row in sent if row not in rows]
        repeated = [row for row in rows if len(rows[row]) > 1]
        if missing or repeated:
            yield f"{step}: of {len(sent)} events {len(missing)} are lost, {len(repeated)} repeated"

    produce()
    raw = {"subscribe": feed.topic, "startingOffsets": "earliest"}
    _stream(stage, table, folder / "checkpoint", raw)
    # Events keep arriving while the writer is stopped.
    produce()

    init = _block("--topic orders").splitlines()[0]
    for theirs, ours in {
        "s3://lake/orders": str(table.folder),
        "--topic orders": f"--topic {feed.topic}",
        "kafka:9092": stage.topics.broker,
        "http://registry:8081": registry,
    }.items():
        init = init.replace(theirs, ours)
    _shell(folder, init)
    file = folder / "orders.toml"
    settled = {"start": _shell(folder, _block("checkpoint/commits"))}
    settled |= {"version": stage.release, "writer": "spark"}
    text = file.read_text()
    for key, value in settled.items():
        text = re.sub(f"(?m)^(# )?{key} = .*\n", "", text)
        heading = "[input]\n" if key == "start" else "[hudi]\n"
        text = text.replace(heading, f'{heading}{key} = "{value}"\n')
    file.write_text(text)
    advice = _shell(folder, "lakekey check -c orders.toml", must_pass=False)
    for topic, partitions in re.findall(r"--create --topic (\S+) --partitions (\d+)", advice):
        stage.topics.create(topic, int(partitions))
    _shell(folder, "lakekey check -c orders.toml")

    _shell(folder, _block("lakekey run").replace("lakekey run", "lakekey run --until-end"))
    printed = read_properties(stage.spark, (folder / "hudi.properties").read_text())
    # The job supplies the topic itself, in case the printed options have none.
    output = {"subscribe": tomllib.loads(text)["output"]["topic"]}
    _stream(stage, table, folder / "checkpoint-2", output | printed)
    yield from faults("behind lakekey")

    produce()
    back = read_properties(stage.spark, _block("startingOffsets=OFFSETS"))
    back |= {"subscribe": feed.topic, "startingOffsets": _shell(folder, _block("| sed -E"))}
    _stream(stage, table, folder / "checkpoint-3", printed | back)
    yield from faults("back on the raw topic")
