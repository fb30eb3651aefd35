"""`audit --table`, `check` and `init` on tables that are wrong in known ways."""

import shutil
import tomllib
from datetime import UTC, timedelta, timezone
from pathlib import Path

import pytest

from tests.interop.lake import CUSTOM, INDIA, audit, configure, lakekey, order, write_table
from tools.product import hudi_options

RIGHT = hudi_options("id", timezone="Asia/Kolkata")
ORDERS = [order(number) for number in range(600)]


@pytest.mark.parametrize("codec", ["none", "gzip", "snappy", "zstd", "lz4"])
@pytest.mark.parametrize("pages", ["1.0", "2.0"])
def test_the_right_settings_match_every_row(tmp_path: Path, codec: str, pages: str) -> None:
    layout = {"row_group_size": 40, "data_page_size": 64, "data_page_version": pages}
    write_table(tmp_path / "t", ORDERS, CUSTOM, "", compression=codec, **layout)
    report = audit(configure(tmp_path, "t", RIGHT), "--strict")
    assert (report["rows"], report["distinct_keys"], report["is_sample"]) == (600, 600, False)


@pytest.mark.parametrize(
    ("slip", "kinds", "remedy"),
    [
        ({"timezone": "UTC"}, ["zone"], "timezone=Asia/Kolkata"),
        ({"timestamp_type": "UNIX_TIMESTAMP"}, ["unit"], "type=EPOCHMILLISECONDS"),
        ({"output_dateformat": "yyyy-MM-dd"}, ["format"], "dateformat=yyyy/MM/dd"),
        (
            {"timezone": "UTC", "timestamp_type": "UNIX_TIMESTAMP", "output_dateformat": "yyyy"},
            ["format", "unit", "zone"],
            "timezone=Asia/Kolkata",
        ),
    ],
)
@pytest.mark.parametrize("index", ["SIMPLE", "RECORD_INDEX"])
def test_a_wrong_setting_fails_the_check_and_is_named(
    tmp_path: Path, slip: dict[str, str], kinds: list[str], remedy: str, index: str
) -> None:
    write_table(tmp_path / "t", ORDERS)
    options = hudi_options("id", **{"timezone": "Asia/Kolkata"} | slip)
    config = configure(tmp_path, "t", options | {"hoodie.index.type": index})
    report = audit(config, "--strict", code=1)
    assert report["key_mismatches"] == 0 < report["path_mismatches"]
    assert report["likely_cause"]["kinds"] == kinds
    assert report["likely_cause"]["mended_rows"] == report["path_mismatches"]
    assert remedy in lakekey("check", "--offline", "-c", config, code=3).stdout


@pytest.mark.parametrize(
    ("index", "updates_path", "counts"),
    [
        ("SIMPLE", None, (1, 0)),
        ("RECORD_INDEX", None, (0, 1)),
        ("RECORD_INDEX", "true", (1, 0)),
        ("GLOBAL_SIMPLE", None, (1, 0)),
        ("GLOBAL_SIMPLE", "false", (0, 1)),
        ("GLOBAL_BLOOM", None, (1, 0)),
    ],
)
def test_a_moved_row_is_excused_only_by_an_index_that_leaves_it(
    tmp_path: Path, index: str, updates_path: str | None, counts: tuple[int, int]
) -> None:
    family = "record" if index == "RECORD_INDEX" else "simple"
    kept = {"hoodie.table.metadata.partitions": "files,record_index"} if family == "record" else {}
    write_table(tmp_path / "t", [*ORDERS, order(600, country="DE")], CUSTOM | kept)
    options = RIGHT | {"hoodie.index.type": index}
    if updates_path:
        options[f"hoodie.{family}.index.update.partition.path"] = updates_path
    report = audit(configure(tmp_path, "t", options))
    assert (report["path_mismatches"], report["kept_in_first_path"]) == counts


@pytest.mark.parametrize("limit", [(), ("--limit", "50")])
def test_a_table_whose_timeline_is_gone_is_damaged(tmp_path: Path, limit: tuple[str, ...]) -> None:
    write_table(tmp_path / "t", ORDERS)
    config = configure(tmp_path, "t", RIGHT)
    commit = tmp_path / "t/.hoodie/20260301000000000.commit"
    # A first commit that is still in flight has already written files.
    first = commit.rename(commit.with_suffix(".inflight"))
    assert audit(config, *limit)["damaged_files"] == []
    first.unlink()
    report = audit(config, "--strict", *limit, code=1)
    assert [finding["kind"] for finding in report["findings"]] == ["damaged_files"]
    assert "no completed commit" in lakekey("check", "--offline", "-c", config, code=1).stdout


@pytest.mark.parametrize("days", [3, 300])
def test_a_sample_names_the_files_of_a_missing_folder(tmp_path: Path, days: int) -> None:
    files = write_table(tmp_path / "t", [order(day * 206) for day in range(days)])
    config = configure(tmp_path, "t", RIGHT)
    assert audit(config, "--limit", "10")["damaged_files"] == []
    shutil.rmtree(files[1].parent)
    (damaged,) = audit(config, "--limit", "10", code=1)["damaged_files"]
    assert tmp_path / "t" / damaged["file"] == files[1]


def test_the_health_of_the_rows_is_reported(tmp_path: Path) -> None:
    twice = order(3, country="DE", _hoodie_partition_path="DE/2026/03/01")
    no_time = order(700, created_at=None, _hoodie_partition_path="IN/1970/01/01")
    default = "__HIVE_DEFAULT_PARTITION__/2026/03/04"
    no_country = order(701, country=None, _hoodie_partition_path=default)
    crowd = [order(0, id=n, _hoodie_record_key=str(n)) for n in range(1000, 3000)]
    write_table(tmp_path / "t", [*ORDERS, twice, no_time, no_country, *crowd])
    report = audit(configure(tmp_path, "t", RIGHT))
    kinds = [finding["kind"] for finding in report["findings"]]
    assert kinds == ["keys_in_several_paths", "rows_under_1970", "default_partition"]
    assert report["keys_in_several_paths"] == report["rows_under_1970"] == 1
    assert report["keys_in_several_paths_examples"][0]["record_key"] == "3"
    assert "skewed: IN/2026/03/01" in report["notes"][0]


def test_a_key_twice_in_one_folder_is_a_duplicate(tmp_path: Path) -> None:
    write_table(tmp_path / "t", [*ORDERS[:100], *ORDERS[:10], ORDERS[0]])
    report = audit(configure(tmp_path, "t", RIGHT), "--strict", code=1)
    assert (report["rows"], report["distinct_keys"], report["duplicate_keys"]) == (111, 100, 10)
    assert [finding["kind"] for finding in report["findings"]] == ["duplicate_keys"]
    assert report["duplicate_keys_examples"][0]["record_key"] == "0"


@pytest.mark.parametrize("country", ["IN\t", "I\nN"])
def test_a_folder_with_a_control_character_is_one_finding(tmp_path: Path, country: str) -> None:
    odd = order(600, country=country, _hoodie_partition_path=f"{country}/2026/03/04")
    files = write_table(tmp_path / "t", [*ORDERS, odd])
    # A stray file whose name is not UTF-8.
    (files[0].parent / "\udcff").touch()
    config = configure(tmp_path, "t", RIGHT)
    report = audit(config)
    assert [finding["kind"] for finding in report["findings"]] == ["unprintable_paths"]
    assert report["rows"] == 601
    assert "601 stored rows" in lakekey("check", "--offline", "-c", config).stdout
    assert "601 stored rows" in lakekey("init", "--table", tmp_path / "t").stdout


def test_keys_of_two_releases_are_told_apart(tmp_path: Path) -> None:
    forms = [f"id:{n}" if n < 10 else str(n) for n in range(50)]
    rows = [
        order(n, country="IN", _hoodie_record_key=key, _hoodie_partition_path="IN")
        for n, key in enumerate(forms)
    ]
    complex_keys = {
        "hoodie.table.keygenerator.class": "org.apache.hudi.keygen.ComplexKeyGenerator",
        "hoodie.table.partition.fields": "country",
    }
    write_table(tmp_path / "t", rows, CUSTOM | complex_keys)
    config = configure(tmp_path, "t", {})
    report = audit(config)
    assert report["key_forms"] == [{"rows": 10, "example": "id:0"}, {"rows": 40, "example": "10"}]
    assert report["key_mismatches"] == 10
    assert report["likely_cause"]["kinds"] == ["release"]
    assert "rows of another release too" in lakekey("audit", "--table", "-c", config).stdout


@pytest.mark.parametrize("damage", ["cut", "emptied", "flipped", "deleted"])
def test_a_damaged_file_is_named_and_fails_the_audit(tmp_path: Path, damage: str) -> None:
    file = write_table(tmp_path / "t", ORDERS)[1]
    whole = file.read_bytes()
    flipped = whole[:60] + bytes([whole[60] ^ 1]) + whole[61:]
    file.write_bytes({"cut": whole[:-100], "flipped": flipped}.get(damage, b""))
    if damage == "deleted":
        file.unlink()
    config = configure(tmp_path, "t", RIGHT)
    report, name = audit(config, code=1), str(file.relative_to(tmp_path / "t"))
    assert [damaged["file"] for damaged in report["damaged_files"]] == [name]
    assert 400 < report["rows"] < 600
    assert name in lakekey("check", "--offline", "-c", config, code=1).stdout


def test_a_sample_comes_from_all_over_the_table(tmp_path: Path) -> None:
    files = write_table(tmp_path / "t", ORDERS)
    config = configure(tmp_path, "t", RIGHT)
    report = audit(config, "--limit", "80")
    assert (report["rows"], report["partition_paths"], report["is_sample"]) == (
        80,
        len(files),
        True,
    )
    assert audit(config, "--limit", "80", "--strict", code=1)["findings"] == []
    assert audit(config, "--limit", "100000", "--strict")["rows"] == 600


@pytest.mark.parametrize(
    ("zone", "form", "unit", "expected"),
    [
        (INDIA, "%Y/%m/%d", 1, {"EPOCHMILLISECONDS", "yyyy/MM/dd", "Asia/Kolkata"}),
        (
            timezone(timedelta(hours=9)),
            "%Y%m%d%H",
            1000,
            {"UNIX_TIMESTAMP", "yyyyMMddHH", "Asia/Tokyo"},
        ),
        (UTC, "%Y-%m-%d", 1, {"EPOCHMILLISECONDS", "yyyy-MM-dd", "UTC"}),
    ],
)
def test_init_finds_what_the_properties_do_not_record(
    tmp_path: Path, zone: timezone, form: str, unit: int, expected: set[str]
) -> None:
    rows = [order(number, zone, form) for number in range(600)]
    write_table(tmp_path / "t", [row | {"created_at": row["created_at"] // unit} for row in rows])
    printed = lakekey("init", "--table", tmp_path / "t").stdout
    options = tomllib.loads(printed)["hudi"]["options"]
    assert {*expected, "country:SIMPLE,created_at:TIMESTAMP"} < set(options.values())
    # London time equals UTC until the end of March.
    assert ("Europe/London" in printed) == (zone == UTC)
    (tmp_path / "init.toml").write_text(printed)
    assert audit(tmp_path / "init.toml", "--strict")["rows"] == 600
