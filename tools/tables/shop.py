"""A PostgreSQL database of 40 unlike tables, and what happens to it."""

# Each key's columns, and their values in row `n`.
_KEYS = {
    "int": ("id int primary key", "n"),
    "text": ("id text primary key", "'k:' || n || ',é'"),
    "uuid": ("id uuid primary key", "md5(n::text)::uuid"),
    "pair": ("shop bigint, id text, primary key (shop, id)", "n % 3, 'k' || n"),
}
# Each type, and a value that differs by `n`.
_TYPES = {
    "flag": ("boolean", "n % 2 = 0"),
    "small": ("smallint", "-n"),
    "big": ("bigint", "9223372036854775807 - n"),
    "ratio": ("double precision", "n / 3.0"),
    "price": ("numeric(12, 2)", "(n - 5) * 1234.56"),
    "plain": ("numeric", "n * 0.125 - 1"),
    "day": ("date", "date '2026-03-01' - n * 1000"),
    "local_ms": ("timestamp(3)", "timestamp '2026-03-01 23:30:00.123' + n * interval '1 day'"),
    "local_us": ("timestamp", "timestamp '2026-03-01 23:30:00.123456' + n * interval '1 day'"),
    "zoned": ("timestamptz", "timestamptz '2026-03-01 23:30:00.5+05:30' + n * interval '1 h'"),
    "clock": ("time", "time '09:30:00.000001' + n * interval '1 min'"),
    "note": ("varchar(40) default 'none'", "'é \"' || n || '\" 語'"),
    "blob": ("bytea", "decode(md5(n::text), 'hex')"),
    "doc": ("jsonb", "jsonb_build_object('n', n, 'tags', array['a', 'b'])"),
    "tags": ("text[]", "array['a', null, n::text]"),
    "counts": ("int[]", "array[n, -n]"),
    "days": ("date[]", "array[date '2026-03-01' + n]"),
}
_ROWS = "from generate_series(1, 12) n"
_LARGE = "(select string_agg(md5(n::text || i), '') from generate_series(1, 800) i)"


def _mixed_table(number: int) -> tuple[str, str]:
    """A table with its own mixture of a key and three types, and its changes."""
    key_name, (key, key_values) = list(_KEYS.items())[number % len(_KEYS)]
    names = [list(_TYPES)[(number + step) % len(_TYPES)] for step in (0, 5, 11)]
    table = f"{key_name}_{names[0]}"
    columns = ", ".join(f"{name} {_TYPES[name][0]}" for name in names)
    values = ", ".join(_TYPES[name][1] for name in names)
    insert = f"insert into {table} select {key_values}, n, {values}"
    create = f"create table {table} ({key}, n int not null, {columns}); {insert} {_ROWS};"
    changes = f"""
        update {table} set n = n + 20 where n < 4;
        update {table} set ({", ".join(names)}) = row({values}) where n > 20;
        update {table} set {names[0]} = null where n = 4;
        delete from {table} where n in (5, 6);
        {insert} from generate_series(6, 6) n"""
    return create, changes


_TABLES = [
    *map(_mixed_table, range(33)),
    (
        f"""create table orders (id int primary key, status text);
        insert into orders select n, 'new' {_ROWS};""",
        """update orders set id = 30 where id = 1;
        alter table orders add column coupon text, add column paid_on date;
        update orders set coupon = 'ten', paid_on = '2026-03-02' where id = 2""",
    ),
    (
        f"""create table articles (id int primary key, title text, body text);
        insert into articles select n, 'draft', {_LARGE} {_ROWS};""",
        "update articles set title = 'final' where id < 4; delete from articles where id = 4",
    ),
    (
        f"""create table "Order Lines" ("Line No" int primary key, "Unit Price" numeric(8, 3));
        insert into "Order Lines" select n, n / 8.0 {_ROWS};""",
        'delete from "Order Lines" where "Line No" = 2',
    ),
    (
        f"""create table visits (page text, seen date);
        alter table visits replica identity full;
        insert into visits select 'p' || n, '2026-03-01' {_ROWS};""",
        "update visits set seen = null where page = 'p1'; delete from visits where page = 'p2'",
    ),
    (
        f"""create table sales (id int, day date, total int, primary key (id, day))
          partition by range (day);
        create table sales_2025 partition of sales for values from (minvalue) to ('2026-01-01');
        create table sales_2026 partition of sales for values from ('2026-01-01') to (maxvalue);
        insert into sales select n, date '2025-12-25' + n, n {_ROWS};""",
        "update sales set day = '2026-06-01' where id = 1; delete from sales where id = 12",
    ),
    ("create table returns (id int primary key, why text);", "insert into returns values (1, '')"),
    ("create table unused (id int primary key);", ""),
]
_NEW_TABLE = f"""create table coupons (code text primary key, rebate numeric(4, 1));
    insert into coupons select 'c' || n, n {_ROWS};"""

CREATE = "\n".join(create for create, _ in _TABLES)
CHANGES = ";\n".join([*(changes for _, changes in _TABLES), _NEW_TABLE])
CHILDREN = "public.sales_[0-9]+"
# The table with no key, which becomes a log of its changes, and those changes.
LOG = "visits"
LOGGED_CHANGES: list[tuple[str, dict[str, object]]] = [
    ("u", {"page": "p1", "seen": None}),
    ("d", {"page": "p2", "seen": "2026-03-01"}),
]
