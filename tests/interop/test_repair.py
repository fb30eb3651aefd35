"""`audit --source` and `repair`, on a real broker and on tables that are wrong in known ways."""

import io
import json
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import fastavro
import pytest

from tests.interop.events import Event
from tests.interop.lake import MARCH_1, Row, order, write_table
from tests.interop.pipeline import Pipeline
from tools import product
from tools.kafka.topics import wait_for

_COLUMNS = {"id": "long", "country": "string", "created_at": "long", "version": "long"}
_ROW = {
    "type": "record",
    "name": "Value",
    "fields": [{"name": name, "type": ["null", kind]} for name, kind in _COLUMNS.items()],
}
_ENVELOPE = {
    "type": "record",
    "name": "Envelope",
    "fields": [
        {"name": "before", "type": ["null", _ROW]},
        {"name": "after", "type": ["null", "Value"]},
        {"name": "op", "type": "string"},
    ],
}


def row(number: int, country: str, version: int, created_at: int = MARCH_1) -> Row:
    day = "2026/03/01" if created_at == MARCH_1 else "1970/01/21"
    columns = {"country": country, "version": version, "created_at": created_at}
    return order(number) | columns | {"_hoodie_partition_path": f"{country}/{day}"}


class Scene:
    """A change feed in one format, and its table."""

    def __init__(self, pipeline: Pipeline, folder: Path, is_json: bool) -> None:
        self.pipeline, self.folder, self._is_json = pipeline, folder, is_json
        self.saved = folder / "saved.jsonl"
        config = pipeline.config
        config["hudi"] |= {"version": "0.15.0", "table": str(folder / "t")}
        config["hudi.options"] |= {
            "hoodie.datasource.write.precombine.field": "version",
            "hoodie.datasource.write.payload.class": "org.apache.hudi.common.model"
            ".DefaultHoodieRecordPayload",
        }
        config["input"]["unwrap"] = "debezium"
        config["tracking"] = {"dir": str(folder / "state")}
        registry = str(config["registry"]["url"])
        self._id = product.register(registry, f"{pipeline.input}-value", _ENVELOPE)
        if is_json:
            (folder / "row.avsc").write_text(json.dumps(_ROW))
            config["input"] |= {"format": "json", "schema": str(folder / "row.avsc")}
            config["hudi"]["writer"] = "spark"
            del config["registry"]

    def send(self, changes: Sequence[Row | int]) -> None:
        """A number is the key-only delete of that row."""
        events = []
        for change in changes:
            if isinstance(change, int):
                key, event = change, {"before": {"id": change}, "after": None, "op": "d"}
            else:
                after = {name: change[name] for name in _COLUMNS}
                key, event = change["id"], {"before": None, "after": after, "op": "u"}
            datum = io.BytesIO(b"\0" + self._id.to_bytes(4))
            datum.seek(5)
            fastavro.schemaless_writer(datum, _ENVELOPE, event)
            value = json.dumps(event).encode() if self._is_json else datum.getvalue()
            events.append(Event(b"%d" % key, value))
        self.pipeline.send(events)

    def store(self, rows: Sequence[Row], *, checkpoint: Sequence[int] = (99, 99, 99)) -> None:
        offsets = ",".join(f"{partition}:{offset}" for partition, offset in enumerate(checkpoint))
        write_table(self.folder / "t", rows, checkpoint=f"{self.pipeline.input},{offsets}")

    def json(self, *arguments: str, code: int = 0) -> dict[str, Any]:
        return dict(json.loads(self.pipeline.command(*arguments, "--json", code=code)))

    def output(self) -> set[tuple[str, int, str, int]]:
        """The operation, the key, the path and the version of each event in the output."""
        found = set()
        for message in self.pipeline.topics.read(self.pipeline.output):
            value, headers = message.value() or b"", dict(message.headers() or [])
            event: Any = (
                json.loads(value)
                if self._is_json
                else fastavro.schemaless_reader(io.BytesIO(value[5:]), _ENVELOPE, None)
            )
            image, path = event["after"] or event["before"], headers["_hoodie_partition_path"]
            assert isinstance(path, bytes)
            found.add((event["op"], image["id"], path.decode()[:7], image["version"]))
        return found


@pytest.fixture(params=["avro", "json"])
def scene(request: pytest.FixtureRequest, pipeline: Pipeline, tmp_path: Path) -> Scene:
    return Scene(pipeline, tmp_path, request.param == "json")


def test_each_fault_is_found_with_its_cause_and_mended_by_events(scene: Scene) -> None:
    right, missing = row(1, "IN", 1), row(2, "IN", 1)
    moved, updated = [row(3, "IN", 1), row(3, "US", 2)], [row(4, "IN", 1), row(4, "IN", 2)]
    deleted, held = row(5, "IN", 7), row(6, "IN", 1, created_at=0)
    expired = [row(7, "IN", 3), row(7, "US", 2), row(8, "IN", 1, created_at=MARCH_1 // 1000)]
    scene.send([right, missing, *moved, *updated, deleted, 5, held])
    scene.store([right, *moved, updated[0], deleted, *expired])
    report = scene.json("audit", "--table", "--source", "--strict", code=1)
    counts = [report[name] for name in ("missing_rows", "stale_rows", "deleted_rows_present")]
    assert counts == [2, 2, 1]
    assert report["causes"] == {"dead_letter": 1, "move": 1, "key_only_delete": 1, "unknown": 2}
    assert (report["judged_rows"], report["judged_share"]) == (5, 5 / 8)
    assert report["stale_rows_examples"][1]["column"] == "version"

    scene.pipeline.config["mend.created_at"] = {"units": ["seconds"]}
    assert "--yes" in scene.pipeline.command("repair")
    assert scene.output() == set()
    plan = scene.json("repair", "--yes", "--save", str(scene.saved))
    assert plan["left"] == {"held_back": 1}
    assert scene.output() == {
        ("u", 2, "IN/2026", 1),
        ("d", 3, "IN/2026", 1),
        ("u", 4, "IN/2026", 2),
        ("d", 5, "IN/2026", 7),
        ("d", 7, "US/2026", 2),
        ("d", 8, "IN/1970", 1),
        ("u", 8, "IN/2026", 1),
    }
    saved = [json.loads(line)["row"] for line in scene.saved.read_text().splitlines()]
    assert saved == [moved[0], deleted, *expired[1:]]


def test_what_the_writer_has_not_come_to_is_not_judged(scene: Scene) -> None:
    scene.send([row(0, "IN", 1), row(3, "IN", 1), row(0, "US", 2), 3, row(6, "IN", 1)])
    scene.store([row(0, "IN", 1), row(3, "IN", 1)], checkpoint=[2, 0, 0])
    report = scene.json("audit", "--table", "--source", "--strict")
    assert (report["pending_keys"], report["judged_keys"]) == (3, 0)
    assert scene.json("repair", "--yes")["wrong_keys"] == 0


def test_an_event_that_arrives_meanwhile_is_not_undone(scene: Scene) -> None:
    pipeline = scene.pipeline
    pipeline.config["tracking"]["enabled"] = False
    scene.send([row(1, "IN", 1), 1, row(2, "IN", 1), 2])
    scene.store([row(1, "IN", 1), row(2, "IN", 1)])
    pipeline.start()
    pipeline.await_committed(4)
    # A frozen pipeline cannot confirm the pause, so the repair waits with its plan made.
    pipeline.process.send_signal(signal.SIGSTOP)
    config = product.write_config(scene.folder / "repair.toml", pipeline.config)
    command = [product.binary(), "repair", "--yes", "--json", "--save", scene.saved, "-c", config]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as repair:
        wait_for("the rows to be saved", scene.saved.exists)
        scene.send([row(1, "IN", 1)])
        pipeline.process.send_signal(signal.SIGCONT)
        assert json.loads(repair.communicate(timeout=120)[0])["sent"]["overtaken_keys"] == 1
    pipeline.await_committed(5)
    assert {key for op, key, _, version in scene.output() if op == "d" and version} == {2}


def test_a_table_that_was_not_read_whole_is_not_repaired(scene: Scene) -> None:
    scene.send([row(1, "IN", 1), row(2, "US", 1)])
    scene.store([row(1, "IN", 1), row(2, "US", 1)])
    next((scene.folder / "t").rglob("*.parquet")).write_bytes(b"")
    assert "could not be read" in scene.pipeline.command("repair", "--yes", code=1)
    assert scene.output() == set()


def test_a_plain_streams_key_may_live_in_two_paths(pipeline: Pipeline, tmp_path: Path) -> None:
    pipeline.config["hudi"] |= {"version": "0.15.0", "table": str(tmp_path / "t")}
    pipeline.config["hudi.options"]["hoodie.datasource.write.precombine.field"] = "created_at"
    pipeline.send(pipeline.orders.events(range(1)))
    later = row(9, "US", 1) | {"created_at": MARCH_1 + 1}
    write_table(tmp_path / "t", [row(9, "IN", 1), later])
    assert "--unique-keys" in pipeline.command("repair", "--out", str(tmp_path / "none"))
    assert len((tmp_path / "none").read_text().splitlines()) == 1

    assert "no delete event" in pipeline.command("repair", "--unique-keys")
    pipeline.command("repair", "--unique-keys", "--out", str(tmp_path / "plan"))
    _, step = map(json.loads, (tmp_path / "plan").read_text().splitlines())
    assert (step["action"], step["row"]) == ("delete", row(9, "IN", 1))


def test_a_tables_rows_seed_tracking_for_keys_that_the_input_lacks(scene: Scene) -> None:
    scene.store([row(1, "IN", 4), row(2, "US", 5)])
    scene.send([row(1, "US", 6), 2, 3])
    scene.pipeline.command("run", "--until-end")
    moved = {("d", 1, "IN/2026", 6), ("u", 1, "US/2026", 6)}
    assert {event for event in scene.output() if event[1] < 3} == moved | {("d", 2, "US/2026", 5)}
    listed = scene.pipeline.command("dlq", "list", "--json").splitlines()
    assert [json.loads(line)["row"]["before"]["id"] for line in listed] == [3]
