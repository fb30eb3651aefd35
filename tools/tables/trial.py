"""One input topic, written to two tables: directly, and through lakekey."""

import shutil
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from pyspark.sql import SparkSession

from tools import product
from tools.kafka.maven import ToolError
from tools.kafka.topics import Topics, unique
from tools.spark.session import read_properties
from tools.tables import plan, rule, turmoil
from tools.tables.events import Event, Reader, latest_schema
from tools.tables.table import Table, WriterError

OUTPUT_PARTITIONS = 3
_COMMITS = 2


@dataclass(frozen=True)
class Stage:
    spark: SparkSession
    release: str
    topics: Topics
    folder: Path
    tables: list[Table] = field(default_factory=list)

    def configure(self, topic: str, registry: str, options: Mapping[str, str]) -> product.Config:
        """A new pipeline from `topic`, whose other topics are created."""
        name = unique("tables")
        return {
            "kafka": {"bootstrap.servers": self.topics.broker},
            "registry": {"url": registry},
            "input": {"topics": [topic], "group": name},
            "hudi": {"version": self.release, "jvm_timezone": "UTC"},
            "hudi.options": dict(options),
            "timestamps": {},
            "tracking": {"dir": str(self.folder / f"{name}.state")},
            "output": {"topic": self.topics.create(f"{name}.out", OUTPUT_PARTITIONS)},
            "dead_letter": {"topic": self.topics.create(f"{name}.dlq", 1)},
            "http": {"listen": "127.0.0.1:0"},
        }

    def lakekey(self, config: product.Config, *arguments: str) -> str:
        file = self.folder / f"{unique('lakekey')}.toml"
        return product.run(product.write_config(file, config), *arguments)

    def table(self, options: Mapping[str, str]) -> Table:
        table = Table(self.spark, self.folder / unique("table"), options)
        self.tables.append(table)
        return table

    def table_behind(self, config: product.Config) -> Table:
        """A table with no options but those that `writer-config` prints."""
        return self.table(read_properties(self.spark, self.lakekey(config, "writer-config")))


class Trial:
    def __init__(
        self,
        stage: Stage,
        topic: str,
        registry: str,
        combination: plan.Combination,
        options: Mapping[str, str],
    ) -> None:
        self._stage, self._input, self._registry = stage, topic, registry
        self._config = stage.configure(topic, registry, options)
        self._config["input"]["unwrap"] = "debezium" if combination.form == "envelope" else "none"
        self._config["output"]["value"] = combination.value
        if combination.form != "envelope":
            # Flat events may come late, and only the state can tell, so every key is tracked.
            self._config["tracking"]["enabled"] = True
        self._is_keyed = combination.value == "keyed-row"
        self._output = str(self._config["output"]["topic"])
        self._letters = str(self._config["dead_letter"]["topic"])
        self._direct, self._through = stage.table(options), stage.table_behind(self._config)
        self._reader = Reader(stage.topics, registry)
        self._events: list[Event] = []
        self._held_back: dict[str, str] = {}
        self.violations: list[str] = []
        # Notes for the report, one for each step.
        self.notes: list[str] = []

    def advance(self) -> None:
        """Runs lakekey to the end of the input, and writes the new events to both tables."""
        self._direct.upsert(self._new_input())
        self._stage.lakekey(self._config, "run", "--until-end")
        self._through.upsert(self._new_output())

    def shake(self, produce: Callable[[int], None]) -> None:
        """Loses the local state, and lets instances come and die while `produce` writes."""
        shutil.rmtree(str(self._config["tracking"]["dir"]), ignore_errors=True)
        turmoil.run(self._stage.topics, self._stage.folder, self._config, produce)

    def enrich(self, truth: rule.Truth) -> None:
        """The direct write must succeed."""
        self.advance()
        right = rule.right_rows(truth, self._direct.rows())
        if not any(truth[row] for row in right):
            raise ToolError("no live row is right without lakekey, so the trial shows nothing")
        self.notes.append(f"of {len(truth)} rows, right: {len(right)} direct")
        self._compare("through lakekey", truth, self._reader.news(self._letters))

    def replay(self, truth: rule.Truth) -> None:
        """Replays the dead letters with every time allowed, after which no row may be wrong."""
        self._config["timestamps"]["on_bad"] = "forward"
        self._stage.lakekey(self._config, "dlq", "replay")
        self._through.commit(self._new_output())
        self._held_back.clear()
        letters = self._reader.news(self._letters)
        superseded = sum(letter.reason == "superseded" for letter in letters)
        self._compare(f"after a replay ({superseded} superseded)", truth, letters)

    def survive(self, truth: rule.Truth) -> None:
        """The direct write may fail on the new events."""
        fate = "goes on"
        try:
            self._direct.upsert(self._new_input())
            self._direct.rows()
        except WriterError:
            fate = "fails"
        self._stage.lakekey(self._config, "run", "--until-end")
        self._through.upsert(self._new_output())
        self._compare(
            f"after harmful values (direct {fate})", truth, self._reader.news(self._letters)
        )

    def _compare(self, step: str, truth: rule.Truth, letters: list[Event]) -> None:
        newest: dict[str, int] = {}
        for event in self._events:
            newest[event.id] = max(newest.get(event.id, 0), event.age or 0)
        self._held_back |= {e.id: e.reason or "" for e in letters if e.age in (None, newest[e.id])}
        rows = self._through.rows()
        found = rule.violations(truth, rows, self._held_back)
        found += self._through.misplaced_rows() if self._is_keyed else []
        self.violations += [f"{step}: {violation}" for violation in found]
        self.notes.append(f"{len(rule.right_rows(truth, rows))} {step}")

    def _new_input(self) -> list[Event]:
        events = self._reader.news(self._input)
        self._events += events
        return events

    def _new_output(self) -> list[Event]:
        events = _in_batches(self._reader.news(self._output))
        if not self._is_keyed:
            return events
        # Read with the latest schema, as Hudi Streamer does. A column is lost unless the newest
        # schema was registered last.
        self._through.schema = latest_schema(self._registry, self._output)
        if any(len(e.schema["fields"]) > len(self._through.schema["fields"]) for e in events):
            self.violations.append("the output's latest schema is not its newest")
        return events


def _in_batches(events: list[Event]) -> list[Event]:
    """Cuts each partition into equal parts, as a writer does: with no regard to what they hold."""
    totals, taken = Counter(event.partition for event in events), Counter[int]()
    batched = []
    for event in events:
        batch = _COMMITS * taken[event.partition] // totals[event.partition]
        batched.append(replace(event, batch=batch))
        taken[event.partition] += 1
    return batched
