"""A whole database through Debezium, `init`, `run` and the Spark job, with no file edited."""

import json
import re
import time
from collections.abc import Iterator
from datetime import UTC, date, datetime
from datetime import time as time_of_day
from decimal import Decimal
from pathlib import Path
from typing import Any

import hudi_sink
from tools import product
from tools.kafka.maven import ToolError
from tools.kafka.topics import unique
from tools.servers import connect, java
from tools.tables import postgres, shop
from tools.tables.events import Record
from tools.tables.trial import Stage

_RESELECT = "io.debezium.processors.reselect.ReselectColumnsPostProcessor"
# The trial fails unless `init` prints exactly these.
_ADVISED = {
    "skipped.operations": "none",
    "field.name.adjustment.mode": "avro",
    "schema.name.adjustment.mode": "avro",
    "value.converter.schemas.enable": "true",
    "value.converter.replace.null.with.default": "false",
    "post.processors": "reselect",
    "post.processors.reselect.type": _RESELECT,
    "post.processors.reselect.reselect.null.values": "false",
    "publish.via.partition.root": "true",
}
_TABLES = """
select relname from pg_class where relnamespace = 'public'::regnamespace
and relkind in ('r', 'p') and not relispartition"""
_QUIET_SECONDS = 4


def violations(stage: Stage) -> Iterator[str]:
    prefix, folder = unique("shop").replace("-", "_"), stage.folder / unique("database")
    folder.mkdir()
    worker = {"plugin.path": str(java.unpack("debezium-connector-postgres", folder / "plugins"))}
    with postgres.serve() as database:
        database.sql(shop.CREATE)
        log = [("r", row) for row in _source_rows(database, shop.LOG)]
        connector = _connector(prefix, database)
        with connect.serve(folder, stage.topics.broker, [connector], worker) as debezium:
            _await_quiet(stage, debezium, prefix, "visits")
            printed = _to_the_lake(stage, prefix, folder)
            advised = dict(re.findall(r"(?m)^ *([a-z.]+)=(\S+)$", printed))
            if advised != _ADVISED:
                yield f"init advises {advised}"
            yield from _differences(stage, database, log)

            database.sql(shop.CHANGES)
            _await_quiet(stage, debezium, prefix, "coupons")
            _to_the_lake(stage, prefix, folder)
            yield from _differences(stage, database, log + shop.LOGGED_CHANGES)


def _connector(prefix: str, database: postgres.Postgres) -> str:
    settings = database.connector(prefix) | {
        "topic.creation.default.partitions": "2",
        "topic.creation.default.replication.factor": "1",
        "table.exclude.list": shop.CHILDREN,
        "heartbeat.interval.ms": "60000",
        "provide.transaction.metadata": "true",
        "value.converter": "org.apache.kafka.connect.json.JsonConverter",
    }
    return java.properties_text(settings | _ADVISED)


def _await_quiet(stage: Stage, debezium: java.Program, prefix: str, table: str) -> None:
    """Waits until the table has its topic, and no topic has grown for a while."""
    topics = stage.topics
    debezium.wait_for(f"the topic of {table}", lambda: topics.exists(f"{prefix}.public.{table}"))
    before = None
    while True:
        names = [n for n in topics.admin.list_topics(timeout=30).topics if n.startswith(prefix)]
        if (size := sum(map(topics.size, names))) == before:
            return
        before = size
        time.sleep(_QUIET_SECONDS)


def _to_the_lake(stage: Stage, prefix: str, folder: Path) -> str:
    """Runs the commands that a user would, and returns what `init` printed."""
    tables, writers = folder / "tables", folder / "writers"
    places = [f"--out={tables}", f"--brokers={stage.topics.broker}", f"--lake={folder / 'lake'}"]
    printed = product.command("init", f"--topics={prefix}[.].*", *places)
    state = {"XDG_STATE_HOME": str(folder)}
    product.run(tables, "run", "--until-end", variables=state)
    product.run(tables, "writer-config", f"--out={writers}")
    # A table that cannot be written must not keep the others from it.
    (writers / "broken.properties").write_text("hoodie.table.name=broken")
    failed = hudi_sink.write_round(stage.spark, hudi_sink.parse([f"--config={writers}"]))
    if failed != ["broken.properties"]:
        raise ToolError(f"the job failed on {failed}")
    for status in json.loads(product.run(tables, "status", "--json")):
        if status["lag"] or status["dead_letters"] or not status["last_commit"]:
            raise ToolError(f"a pipeline has not finished: {status}")
    return printed


def _differences(
    stage: Stage, database: postgres.Postgres, log: list[tuple[str, Record]]
) -> Iterator[str]:
    for (table,) in database.sql(_TABLES):
        name = _avro_name(table).lower()
        source = _source_rows(database, table)
        if table == shop.LOG:
            source = [row | {"lake_op": operation} for operation, row in log]
        if not stage.spark.catalog.tableExists(name):
            yield from [f"{table} is not in Spark's catalog"] if source else []
            continue
        stage.spark.catalog.refreshTable(name)
        stored = [row.asDict() for row in stage.spark.sql(f"select * from {name}").collect()]
        missing = [row for row in source if not any(_is_equal(row, own) for own in stored)]
        if missing or len(stored) != len(source):
            counts = f"{len(stored)} rows of {len(source)}"
            yield f"{table} has {counts}, and lacks {missing[:1]}; one is {stored[:1]}"[:1500]


def _source_rows(database: postgres.Postgres, table: str) -> list[Record]:
    lines = database.sql(f'select to_jsonb(t) from "{table}" t')
    return [json.loads("|".join(line), parse_float=Decimal) for line in lines]


def _avro_name(name: str) -> str:
    return re.sub(r"\W", "_", name)


def _is_equal(source: Any, stored: Any) -> bool:  # noqa: ANN401
    """`source` is PostgreSQL's JSON. Spark's value must have the type that SQL users expect."""
    match source, stored:
        case dict(), dict():
            names = {name: _avro_name(name) for name in source}
            return all(
                n in stored and _is_equal(source[name], stored[n]) for name, n in names.items()
            )
        case dict(), str():
            return bool(source == json.loads(stored))
        case list(), list():
            return len(source) == len(stored) and all(map(_is_equal, source, stored))
        case str(), datetime():
            instant = datetime.fromisoformat(source)
            return instant == (stored.astimezone(UTC) if instant.tzinfo else stored)
        case str(), date():
            return source == stored.isoformat()
        case str(), bytearray():
            return source == f"\\x{stored.hex()}"
        case str(), int() if re.fullmatch(r"[\d:.]+", source):
            # Spark has no type for a time of day, so that is a count of microseconds.
            clock = datetime.combine(date(1970, 1, 1), time_of_day.fromisoformat(source), UTC)
            return round(clock.timestamp() * 1e6) == stored
        case (Decimal() | int(), float()):
            return float(source) == stored
    # A date or a time that is still text is not what a query needs.
    is_time = isinstance(source, str) and re.match(r"\d{4}-\d\d-\d\d", source)
    return not is_time and bool(source == stored)
