"""Captures real changes: Postgres, Debezium in Kafka Connect, and Apicurio as the registry."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tools.kafka.topics import Topics, unique
from tools.servers import apicurio, connect, java
from tools.tables import postgres

_IDENTITIES = ["DEFAULT", "FULL"]

_CREATE = """
create table {table} (
  id int primary key,
  country text not null default 'US',
  created_at timestamptz not null,
  day date not null,
  status text not null);
alter table {table} replica identity {identity};
insert into {table}
  select n, (array['DE', 'IN', 'US'])[1 + n % 3],
    timestamptz '2026-03-01 23:30+00' + n % 2 * interval '1 day 0.123456 s',
    date '2026-03-01' + n % 2, 'new'
  from generate_series(1, 15) n;
"""
_FIRST_ROWS = 15
# Each change is one transaction, and so one commit of the table.
_CHANGES = [
    """
    update {table} set status = 'paid' where id in (1, 2);
    update {table} set country = 'FR', status = 'moved' where id in (3, 4);
    update {table} set created_at = '9999-12-31', status = 'open-ended' where id = 5;
    delete from {table} where id in (6, 7, 8);
    insert into {table} values (20, 'DE', '2100-01-01', '2026-03-01', 'early');
    insert into {table} values (21, 'DE', '2100-01-01', '2026-03-01', 'truly-ahead');
    """,
    """
    update {table} set created_at = '2026-03-02', status = 'corrected' where id = 20;
    update {table} set id = 30 where id = 9;
    delete from {table} where id in (4, 5);
    """,
    "delete from {table} where id = 20;",
]
_EVERY_ID = [*range(1, _FIRST_ROWS + 1), 20, 21, 30]
# The snapshot, the changes, and a tombstone after each delete.
_RECORDS = _FIRST_ROWS + 16 + 7


@dataclass(frozen=True)
class Feed:
    identity: str
    topic: str
    truth: dict[str, str | None]


@contextmanager
def capture(topics: Topics, folder: Path) -> Iterator[tuple[str, list[Feed]]]:
    """Yields the registry's URL, and one finished topic for each replica identity."""
    with apicurio.serve(folder) as registry:
        with postgres.serve() as database:
            feeds = _stream(database, topics, registry, folder)
        yield registry + apicurio.CONFLUENT_API, feeds


def _stream(database: postgres.Postgres, topics: Topics, registry: str, folder: Path) -> list[Feed]:
    prefix = unique("shop").replace("-", "_")
    tables = {identity: f"orders_{identity.lower()}" for identity in _IDENTITIES}
    names = [topics.create(f"{prefix}.public.{table}", 2) for table in tables.values()]
    for identity, table in tables.items():
        database.sql(_CREATE.format(table=table, identity=identity))

    def each_holds(count: int) -> bool:
        return all(topics.size(name) >= count for name in names)

    with _connect(folder, topics.broker, registry, database, prefix) as worker:
        worker.wait_for("Debezium's snapshot", lambda: each_holds(_FIRST_ROWS))
        for changes in _CHANGES:
            database.sql("".join(changes.format(table=table) for table in tables.values()))
        worker.wait_for("Debezium's changes", lambda: each_holds(_RECORDS))
    feeds = []
    for (identity, table), name in zip(tables.items(), names, strict=True):
        rows = {row[0]: row[1] for row in database.sql(f"select id, status from {table}")}
        feeds.append(Feed(identity, name, {str(n): rows.get(str(n)) for n in _EVERY_ID}))
    return feeds


def _connect(
    folder: Path, broker: str, registry: str, database: postgres.Postgres, prefix: str
) -> AbstractContextManager[java.Program]:
    converter = {
        "url": registry + apicurio.OWN_API,
        "auto-register": "true",
        "as-confluent": "true",
        "use-id": "contentId",
        "headers.enabled": "false",
    }
    worker = {
        "plugin.path": str(java.unpack("debezium-connector-postgres", folder / "plugins")),
        "value.converter": "io.apicurio.registry.utils.converter.AvroConverter",
        **{f"value.converter.apicurio.registry.{name}": text for name, text in converter.items()},
    }
    connector = database.connector(prefix)
    return connect.serve(folder, broker, [java.properties_text(connector)], worker)
