"""Shows that `check` refuses a column exactly when Spark cannot store it or order by it."""

from dataclasses import replace

from tools.kafka.maven import ToolError
from tools.tables.columns import Column, record
from tools.tables.job import Job, table_options
from tools.tables.table import WriterError
from tools.tables.trial import Stage

_RIGHT = {row: ["newest"] for row in ("stale", "updated", "twice")}


def violations(
    stage: Stage, registry: str, column: Column, table_type: str, *, is_ordering: bool
) -> list[str]:
    options = table_options(table_type, "x" if is_ordering else "version")
    job = Job(stage, registry, options | {"hoodie.metadata.enable": "false"}, "keyed-row")
    job.config["timestamps"]["on_bad"] = "forward"
    schema = record(
        "Row", id="string", version="int", status="string", _hoodie_is_deleted="boolean"
    )
    schema["fields"].append(replace(column, name="x").field)

    def send(*changes: tuple[str, str]) -> None:
        rows = []
        for row, status in changes:
            end = 0 if status == "older" else -1
            values = {"id": row, "version": -end, "x": column.values[end]}
            rows.append((row, values | {"status": status, "_hoodie_is_deleted": status == "gone"}))
        job.feed.write(schema, rows)

    send(("stale", "newest"), ("updated", "older"), ("deleted", "older"))
    send(("twice", "newest"), ("twice", "older"))
    try:
        job.lakekey("check")
        refusal = None
    except ToolError as error:
        refusal = str(error)
        if "FAIL  schema" not in refusal:
            raise
        job.config["output"]["unstorable"] = "forward"
    try:
        job.advance()
        send(("stale", "older"), ("updated", "newest"), ("deleted", "gone"))
        job.advance()
        # lakekey may also hold back a single value, but only if Spark fails on it.
        if letter := job.letters().get("deleted"):
            refusal = f"lakekey holds back the delete: {letter}"
            job.config["output"]["unstorable"] = "forward"
            job.lakekey("dlq", "replay")
            job.advance()
        rows = job.rows(["status", "x is null"])
        found = {row: values[:1] for row, values in rows.items()}
        fault = None if found == _RIGHT else f"the table holds {found}"
    except WriterError as error:
        fault = str(error)
    if refusal and not fault:
        return [f"Spark writes it, but {refusal}"]
    return [f"check passes, but {fault}"] if fault and not refusal else []
