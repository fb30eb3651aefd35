"""The rule of the table check: a table equals its source, but for rows with a bad value."""

from collections.abc import Mapping

# Maps a row's id to its status at the source. Each change sets a new status; None means deleted.
Truth = Mapping[str, str | None]
# Maps a row's id to the status of each table row with that id.
Rows = Mapping[str, list[str]]

# The dead-letter reasons that a trial's settings call for. No other reason excuses a wrong row.
ASKED_FOR = {
    *("null", "too_old", "future", "wrong_unit"),
    *("null_ordering", "null_in_array", "unsafe_path", "too_long"),
}


def right_rows(truth: Truth, rows: Rows) -> set[str]:
    return {
        row
        for row, status in truth.items()
        if rows.get(row, []) == ([] if status is None else [status])
    }


def violations(truth: Truth, rows: Rows, held_back: Mapping[str, str]) -> list[str]:
    """`held_back` has the reason for each row whose newest event is a dead letter."""
    found = [f"row {row} was never at the source" for row in rows if row not in truth]
    for row in sorted(truth.keys() - right_rows(truth, rows)):
        if truth[row] is None:
            found.append(f"row {row} was deleted, and lakekey keeps it alive as {rows[row]}")
        elif held_back.get(row) not in ASKED_FOR or len(rows.get(row, [])) > 1:
            found.append(f"row {row} is {rows.get(row, [])} through lakekey, and not {truth[row]}")
    return found
