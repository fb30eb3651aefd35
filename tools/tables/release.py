"""The trials of one release of Hudi, in one Spark session."""

import argparse
import itertools
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tools import product
from tools.kafka.maven import ToolError
from tools.kafka.topics import Topics
from tools.spark.session import start_spark
from tools.tables import (
    adoption,
    columns,
    cutover,
    database,
    debezium,
    demo,
    extremes,
    framings,
    json_debezium,
    json_streams,
    paths,
    plan,
    refusals,
    repair,
    snapshot,
    stored,
    stream,
    turmoil,
)
from tools.tables.producer import Feed
from tools.tables.table import WriterError
from tools.tables.trial import Stage, Trial

_SHOWN = 5
_TIME = "hoodie.keygen.timebased"

# The paths and indexes that the real feed is tried under.
_LAYOUTS: dict[str, tuple[str, dict[str, str]]] = {
    "created_at": (
        "GLOBAL_SIMPLE",
        {
            f"{plan.WRITE}.keygenerator.class": "org.apache.hudi.keygen.TimestampBasedKeyGenerator",
            f"{_TIME}.timestamp.type": "DATE_STRING",
            f"{_TIME}.input.dateformat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSZ,yyyy-MM-dd'T'HH:mm:ssZ",
            f"{_TIME}.output.dateformat": "yyyyMMdd",
            f"{_TIME}.timezone": "UTC",
        },
    ),
    "country": ("SIMPLE", {}),
    "day": ("SIMPLE", {}),
}


class Report:
    def __init__(self) -> None:
        self.has_failed = False

    @contextmanager
    def of(self, title: str, violations: list[str], notes: list[str]) -> Iterator[None]:
        """The lists are read only when the `with` block ends, so the block may add to them."""
        try:
            yield
        except (WriterError, ToolError) as error:
            violations.append(str(error))
        self.has_failed |= bool(violations)
        print(f"{'FAILED' if violations else 'ok':<6} {title}")
        if notes:
            print(f"       {', '.join(notes)}")
        for violation in violations[:_SHOWN]:
            print(f"       ! {violation}")
        if violations[_SHOWN:]:
            print(f"       ! and {len(violations) - _SHOWN} more")

    def run(self, title: str, trial: Callable[[], Iterable[str]]) -> None:
        found: list[str] = []
        with self.of(title, found, []):
            found += trial()


def random_trial(
    stage: Stage, report: Report, registry: str, combination: plan.Combination, seed: int
) -> None:
    form = combination.form
    title = f"{stage.release} {combination.index} {combination.table_type} {form}, seed {seed}"
    feed = Feed(stage.topics, registry)

    def produce(changes: list[stream.Change], *, is_altered: bool = True) -> None:
        records = [(change.row["id"], stream.as_record(change, form)) for change in changes]
        feed.write(stream.schema(form, is_altered=is_altered), records)

    path = product.hudi_options("id", output_dateformat="yyyyMMdd")
    options = combination.options() | {name: str(value) for name, value in path.items()}
    trial = Trial(stage, feed.topic, registry, combination, options)
    # These come from a database's log, which keeps the order of a row's changes.
    source = stream.Source(title, keeps_order=form in ("envelope", "dms"))
    with report.of(f"{title}, {combination.value}", trial.violations, trial.notes):
        changes = source.ordinary()
        last = [change for change in changes if change.batch == changes[-1].batch]
        produce(changes[: -len(last)], is_altered=False)
        trial.advance()
        # The table is altered, and at the end the old schema is sent again.
        third = len(last) // turmoil.STEPS
        parts = [last[:third], last[third : 2 * third], last[2 * third : -10]]
        trial.shake(lambda step: produce(parts[step]))
        produce(last[-10:], is_altered=False)
        trial.enrich(source.truth)
        trial.replay(source.truth)
        produce(source.harmful(has_version=form != "envelope"))
        trial.survive(source.truth)


def path_trials(stage: Stage, report: Report, registry: str) -> None:
    topic = paths.feed(stage, registry)
    for (name, layout), operation in itertools.product(paths.LAYOUTS.items(), paths.OPERATIONS):
        trial = partial(paths.violations, stage, registry, topic, layout, operation)
        report.run(f"{stage.release} keyed rows with {name}, {operation}", trial)


def type_trials(stage: Stage, report: Report, registry: str, args: argparse.Namespace) -> None:
    if "extremes" in args.source:
        for table_type, value in itertools.product(args.type, args.value):
            trial = partial(extremes.violations, stage, registry, table_type, value)
            report.run(f"{stage.release} {table_type} the ends of every type, {value}", trial)
    cases = []
    if "refusals" in args.source:
        cases += [(column, "COPY_ON_WRITE", False) for column in columns.AWKWARD]
    if "ordering" in args.source:
        cases += [(column, kind, True) for kind in args.type for column in columns.ORDERING]
    # Run in parallel, since each task mostly waits for the broker.
    with ThreadPoolExecutor(4) as pool:
        trials = [
            pool.submit(refusals.violations, stage, registry, column, kind, is_ordering=orders)
            for column, kind, orders in cases
        ]
        for (column, kind, orders), future in zip(cases, trials, strict=True):
            role = "ordered by" if orders else "with"
            report.run(f"{stage.release} {kind} {role} {column.name}", future.result)


def postgres_trials(stage: Stage, report: Report, values: list[str]) -> None:
    with debezium.capture(stage.topics, stage.folder) as (registry, feeds):
        for feed, value in itertools.product(feeds, values):
            for column, (index, path) in _LAYOUTS.items():
                combination = plan.Combination(index, "COPY_ON_WRITE", "envelope", value)
                options = combination.options() | path
                options[f"{plan.WRITE}.partitionpath.field"] = column
                trial = Trial(stage, feed.topic, registry, combination, options)
                title = f"{stage.release} {index} Postgres by {column}, identity {feed.identity}"
                with report.of(f"{title}, {value}", trial.violations, trial.notes):
                    trial.enrich(feed.truth)
                    trial.replay(feed.truth)


def json_trials(stage: Stage, report: Report, registry: str, args: argparse.Namespace) -> None:
    if "json" in args.source:
        keys = partial(json_streams.key_violations, stage)
        report.run(f"{stage.release} the keys of what from_json reads", keys)
        for value in args.value:
            trial = partial(json_streams.violations, stage, registry, value, args.seed)
            report.run(f"{stage.release} JSON and mixed units give the clean table, {value}", trial)
    if "json-debezium" in args.source and stage.release == args.release[-1]:
        title = f"{stage.release} Debezium's JSON gives PostgreSQL's rows"
        report.run(title, partial(json_debezium.violations, stage, registry))


def main() -> int:
    args, release, report = plan.parser().parse_args(), os.environ["HUDI_VERSION"], Report()
    with tempfile.TemporaryDirectory(prefix="lakekey-tables-") as scratch:
        spark = start_spark(Path(scratch))
        # Turn logs off: direct writes are expected to fail, and the report quotes any other
        # failure.
        spark.sparkContext.setLogLevel("OFF")
        stage = Stage(spark, release, Topics(os.environ["LAKEKEY_TEST_BROKER"]), Path(scratch))
        try:
            with product.sample_registry(product.binary()) as registry:
                if "paths" in args.source:
                    path_trials(stage, report, registry)
                type_trials(stage, report, registry, args)
                json_trials(stage, report, registry, args)
                if "framings" in args.source:
                    title = f"{release} the Spark job reads every framing"
                    report.run(title, partial(framings.violations, spark))
                if "cutover" in args.source:
                    title = f"{release} a Spark stream moves to lakekey's output, and back"
                    report.run(title, partial(cutover.violations, stage, registry))
                if "audit" in args.source:
                    for title, trial in stored.TRIALS.items():
                        report.run(f"{release} audit of {title}", partial(trial, stage))
                if "repair" in args.source:
                    for title, mend in repair.trials(args.type, args.index).items():
                        report.run(f"{release} repair of {title}", partial(mend, stage, registry))
                if "adoption" in args.source:
                    title = f"{release} from the raw topic to lakekey's output, and back"
                    report.run(title, partial(adoption.violations, stage, registry))
                if "demo" in args.source:
                    report.run(f"{release} the demo's two tables", partial(demo.violations, stage))
                if "random" in args.source:
                    for combination in plan.combinations(args, release):
                        random_trial(stage, report, registry, combination, args.seed)
            if "postgres" in args.source and release == args.release[-1]:
                postgres_trials(stage, report, args.value)
            if "database" in args.source and release == args.release[-1]:
                title = f"{release} a database's tables, by init, run and the Spark job"
                report.run(title, partial(database.violations, stage))
            if stage.tables:
                title = f"{release} the audit sees Spark's rows in {len(stage.tables)} tables"
                report.run(title, partial(snapshot.violations, stage.tables))
        finally:
            spark.stop()
    return 1 if report.has_failed else 0


if __name__ == "__main__":
    sys.exit(main())
