import pytest

from tools.tables.rule import right_rows, violations

TRUTH = {"kept": "v2", "gone": None}


def test_a_row_is_right_once_and_in_its_last_version() -> None:
    assert right_rows(TRUTH, {"kept": ["v2"]}) == {"kept", "gone"}
    assert right_rows(TRUTH, {"kept": ["v2", "v2"], "gone": ["v1"]}) == set()


@pytest.mark.parametrize("rows", [{}, {"kept": ["v1"]}])
def test_only_a_reason_that_was_asked_for_excuses_a_wrong_row(rows: dict[str, list[str]]) -> None:
    assert violations(TRUTH, rows, {})
    assert violations(TRUTH, rows, {"kept": "superseded"})
    assert not violations(TRUTH, rows, {"kept": "too_old"})


def test_no_dead_letter_excuses_a_duplicate_a_deleted_row_or_a_stranger() -> None:
    assert violations(TRUTH, {"kept": ["v1", "v2"]}, {"kept": "too_old"})
    assert violations(TRUTH, {"kept": ["v2"], "gone": ["v1"]}, {"gone": "too_old"})
    assert violations(TRUTH, {"kept": ["v2"], "other": ["v1"]}, {})
