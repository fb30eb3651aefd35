"""Real Debezium with Connect's JsonConverter, with schemas on and off, against PostgreSQL."""

import json
from collections.abc import Iterator
from functools import partial

from tools import product
from tools.kafka.topics import unique
from tools.servers import connect, java
from tools.tables import postgres
from tools.tables.job import Job
from tools.tables.plan import WRITE
from tools.tables.trial import Stage

_CREATE = """
create table orders (
    id int primary key, country text not null, status text default 'new',
    price numeric(12, 2), day date);
alter table orders replica identity full;
insert into orders
select n, (array['DE', 'IN', 'US'])[1 + n % 3], 'new', (n - 5) * 1234.56, date '2026-03-01' + n
from generate_series(1, 12) n;
"""
_CHANGES = """
update orders set status = null, price = -0.01 where id in (1, 2);
update orders set country = 'FR', status = 'é "moved"' where id = 3;
delete from orders where id in (4, 5);
update orders set id = 30 where id = 6;
insert into orders values (5, 'DE', 'back', null, null);
"""
_SNAPSHOT = 12
# A tombstone follows each delete.
_RECORDS = _SNAPSHOT + 8 + 3
_TYPES = {
    "id": "int",
    "country": "string",
    "status": "string",
    "price": {"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 2},
    "day": {"type": "int", "logicalType": "date"},
}
_OPTIONS = {
    f"{WRITE}.recordkey.field": "id",
    f"{WRITE}.partitionpath.field": "country",
    "hoodie.index.type": "GLOBAL_SIMPLE",
}


def _connector(prefix: str, database: postgres.Postgres, has_schemas: bool) -> str:
    settings = database.connector(prefix) | {
        "slot.name": prefix,
        "publication.name": prefix,
    }
    for part in ("key", "value"):
        settings[f"{part}.converter"] = "org.apache.kafka.connect.json.JsonConverter"
        settings[f"{part}.converter.schemas.enable"] = str(has_schemas).lower()
        settings[f"{part}.converter.replace.null.with.default"] = "false"
    return java.properties_text(settings)


def _capture(stage: Stage) -> tuple[dict[bool, str], list[list[str]]]:
    """Returns the topics by whether they have schemas, and the database's final rows as text."""
    prefixes = {has_schemas: unique("shop").replace("-", "_") for has_schemas in (True, False)}
    topics = {on: stage.topics.create(f"{name}.public.orders", 2) for on, name in prefixes.items()}
    folder = stage.folder / unique("connect")
    folder.mkdir()
    worker = {"plugin.path": str(java.unpack("debezium-connector-postgres", folder / "plugins"))}

    def each_holds(count: int) -> bool:
        return all(stage.topics.size(topic) >= count for topic in topics.values())

    with postgres.serve() as database:
        database.sql(_CREATE)
        connectors = [_connector(name, database, on) for on, name in prefixes.items()]
        with connect.serve(folder, stage.topics.broker, connectors, worker) as running:
            running.wait_for("Debezium's snapshot", partial(each_holds, _SNAPSHOT))
            database.sql(_CHANGES)
            running.wait_for("Debezium's changes", partial(each_holds, _RECORDS))
        return topics, database.sql("select * from orders")


def violations(stage: Stage, registry: str) -> Iterator[str]:
    topics, source = _capture(stage)
    schema = stage.folder / "debezium-row.avsc"
    fields = [{"name": name, "type": ["null", kind]} for name, kind in _TYPES.items()]
    schema.write_text(json.dumps({"type": "record", "name": "Row", "fields": fields}))
    for has_schemas, topic in topics.items():
        config: product.Config = {
            "input": {"topics": [topic], "format": "json", "unwrap": "debezium"}
        }
        columns = {name: name for name in _TYPES}
        if has_schemas:
            # Without SQL types, Debezium's date is a plain number of days.
            columns["day"] = "date_from_unix_date(day)"
        else:
            config["input"]["schema"] = str(schema)
        job = Job(stage, registry, _OPTIONS, "keyed-row", config)
        job.lakekey("check")
        job.advance()
        rows = job.rows([f"coalesce(cast({column} as string), '')" for column in columns.values()])
        if sorted(rows.values()) != sorted(source):
            stored = sorted(rows.values())
            yield f"with schemas.enable={has_schemas} the table is {stored}, not {sorted(source)}"
        if letters := job.letters():
            yield f"with schemas.enable={has_schemas} there are dead letters: {letters}"
