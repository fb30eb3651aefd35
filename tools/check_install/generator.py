"""A user's own key generator still builds and runs.

custom_generator.rs is the example as first released. Do not edit it: if it stops compiling, so do
the generators that people wrote from it.
"""

import json
import shutil
import tomllib
from pathlib import Path

from tools import product
from tools.check_install.steps import check_demo, install, run, settle_lock_file
from tools.kafka.maven import ToolError

_CUSTOMER = {"type": "record", "name": "Customer", "fields": [{"name": "id", "type": "long"}]}
_FIELDS = [{"name": "id", "type": "int"}, {"name": "customer", "type": _CUSTOMER}]
_OPTIONS: dict[str, object] = {
    "hoodie.datasource.write.keygenerator.class": "com.example.ShardedKeyGenerator",
    "example.shards": "16",
}


def check(scratch: Path) -> None:
    crate = scratch / "sharded"
    _write_crate(crate)
    program = install(scratch, "--path", crate)
    schema, records = scratch / "order.avsc", scratch / "orders.jsonl"
    schema.write_text(json.dumps({"type": "record", "name": "Order", "fields": _FIELDS}))
    records.write_text(json.dumps({"id": 7, "customer": {"id": 21}}) + "\n")
    settings: product.Config = {"hudi": {"version": "1.2.1"}, "hudi.options": _OPTIONS}
    config = product.write_config(scratch / "lakekey.toml", settings)
    keys = run(scratch, program, "keys", "-c", config, "--schema", schema, records, seconds=60)
    expected = {"record_key": "order-7", "partition_path": "shard=05"}
    if [json.loads(line) for line in keys.splitlines()] != [expected]:
        raise ToolError(f"expected {expected}, and got {keys!r}")
    check_demo(program)


def _write_crate(crate: Path) -> None:
    (crate / "src").mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("custom_generator.rs"), crate / "src/main.rs")
    # Use the checkout's versions and profile, so that its compiled dependencies are reused.
    shutil.copy(product.ROOT / "Cargo.lock", crate)
    profile = tomllib.loads((product.ROOT / "Cargo.toml").read_text())["profile"]["dev"]
    manifest: product.Config = {
        "package": {"name": "sharded", "version": "0.1.0", "edition": "2024"},
        "dependencies.lakekey": {"path": str(product.ROOT)},
        "workspace": {},
        **_tables("profile.dev", profile),
    }
    product.write_config(crate / "Cargo.toml", manifest)
    settle_lock_file(crate)


def _tables(name: str, table: dict[str, object]) -> product.Config:
    """A TOML table and those inside it, each under its full name."""
    tables: product.Config = {name: {}}
    for key, value in table.items():
        if isinstance(value, dict):
            tables |= _tables(f"{name}.{json.dumps(key)}", value)
        else:
            tables[name][key] = value
    return tables
