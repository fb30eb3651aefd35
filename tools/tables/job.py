"""A pipeline whose output the shipped Spark job writes, with only what `writer-config` prints."""

from collections.abc import Mapping
from typing import Any

from pyspark.sql import Row

import hudi_sink
from tools import product
from tools.kafka.maven import ToolError
from tools.spark.session import read_properties
from tools.tables.plan import WRITE
from tools.tables.producer import Feed
from tools.tables.table import WriterError
from tools.tables.trial import Stage

# These options only speed up writes to tiny local tables.
_QUICK = ["hoodie.embed.timeline.server=false", "hoodie.upsert.shuffle.parallelism=1"]


def table_options(table_type: str, ordering: str) -> dict[str, str]:
    options = {f"{WRITE}.recordkey.field": "id", f"{WRITE}.precombine.field": ordering}
    if table_type == "MERGE_ON_READ":
        # Under this index every update goes to a log file, however small the table is.
        options |= {"hoodie.index.type": "BUCKET", "hoodie.bucket.index.num.buckets": "1"}
    return options | {f"{WRITE}.table.type": table_type}


class Job:
    def __init__(
        self,
        stage: Stage,
        registry: str,
        options: Mapping[str, str],
        value: str,
        settings: product.Config | None = None,
    ) -> None:
        self._stage, self._registry = stage, registry
        self.feed = Feed(stage.topics, registry)
        self.config = stage.configure(self.feed.topic, registry, options)
        self.config["output"]["value"] = value
        for table, keys in (settings or {}).items():
            self.config.setdefault(table, {}).update(keys)
        self._table = stage.table({})
        self._printed = self._table.folder.with_suffix(".properties")

    def lakekey(self, *arguments: str) -> str:
        return self._stage.lakekey(self.config, *arguments)

    def resume_at(self, column: str) -> None:
        """Fails unless a run stops at a change of that column."""
        try:
            self.lakekey("run", "--until-end")
        except ToolError:
            if column not in self.lakekey("resume"):
                raise
        else:
            raise ToolError(f"lakekey did not stop at the change of {column}")

    def advance(self) -> None:
        """Brings the table up to date."""
        self.lakekey("run", "--until-end")
        if not self._printed.exists():
            # JSON may have its schema only in its records, so this waits until there are some.
            self._printed.write_text(self.lakekey("writer-config"))
            self._table.use(read_properties(self._stage.spark, self._printed.read_text()))
        places = [f"--brokers={self._stage.topics.broker}", f"--registry={self._registry}"]
        places += [f"--topic={self.config['output']['topic']}", f"--table={self._table.folder}"]
        try:
            hudi_sink.main([*places, f"--config={self._printed}", *_QUICK])
        except Exception as error:
            raise WriterError("write", error) from error

    def rows(self, expressions: list[str]) -> dict[str, list[Any]]:
        found = self._table.select("id", *expressions)
        rows = {row: [_plain(value) for value in values] for row, *values in found}
        if len(rows) != len(found):
            raise ToolError("the table has a row twice")
        return rows

    def letters(self) -> dict[str, tuple[str, str]]:
        """Returns the reason and the message of each row's last dead letter."""
        letters = {}
        for message in self._stage.topics.read(str(self.config["dead_letter"]["topic"])):
            headers = dict(message.headers() or [])
            reason, why = (headers[f"lakekey.error.{name}"] for name in ("reason", "message"))
            letters[_text(message.key())] = (_text(reason), _text(why))
        return letters


def _text(value: str | bytes | None) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def _plain(value: object) -> object:
    """Converts a value from Spark back to the Python types that it was sent as."""
    if isinstance(value, Row):
        return {name: _plain(inner) for name, inner in value.asDict().items()}
    if isinstance(value, dict):
        return dict(sorted(value.items()))
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return bytes(value) if isinstance(value, bytearray) else value
