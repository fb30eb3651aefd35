//! `[hudi] writer`, from the configuration to the keys.

use super::*;

const KEY: &str = "hoodie.datasource.write.recordkey.field=id";
const PATH: &str = "hoodie.datasource.write.partitionpath.field";

/// One order from the north, whose `day` is a date and whose `at` is a timestamp.
fn folder(writer: &str, properties: &str) -> Folder {
    let order = json!({"id": "7", "country": "north", "day": 20513, "at": MARCH + 120});
    let folder = Folder::new("", [order])
        .with_column("day", &json!({"type": "int", "logicalType": "date"}))
        .with_column(
            "at",
            &json!({"type": "long", "logicalType": "timestamp-millis"}),
        );
    let config = format!("[hudi]\nversion = '1.1.1'\nwriter = '{writer}'\nproperties = ['job']");
    folder.write("lakekey.toml", config);
    folder.write("job", format!("{KEY}\n{properties}\n"));
    folder
}

/// The order's path, and the log.
#[track_caller]
fn path(writer: &str, properties: &str) -> (String, String) {
    let (out, log) = folder(writer, properties).run_on_orders("keys", 0);
    let keys: Value = serde_json::from_str(&out).unwrap();
    (keys["partition_path"].as_str().expect(&out).into(), log)
}

#[test]
fn each_writer_has_its_own_path_for_a_timestamp() {
    for (writer, more, expected) in [
        ("avro", "", "1772323200120"),
        ("streamer", "", "1772323200120"),
        ("spark", "", "1772323200120000"),
        (
            "spark",
            "hoodie.datasource.write.operation=bulk_insert",
            "2026-03-01 00:00:00.12",
        ),
        ("flink", "", "2026030100"),
    ] {
        assert_eq!(
            path(writer, &format!("{PATH}=at\n{more}")).0,
            expected,
            "{writer}"
        );
    }
}

#[test]
fn flinks_partition_format_is_followed_or_warned_of() {
    let properties = format!("{PATH}=day\nwrite.partition.format=yyyy/MM");
    assert_eq!(path("flink", &properties).0, "2026/03");
    let (unnamed, log) = path("avro", &properties);
    assert_eq!(unnamed, "2026-03-01");
    assert_contains(&log, &["ignores write.partition.format"]);
}

#[test]
fn a_backslash_means_nothing_in_streamers_file() {
    let trailing = format!("landing=D:\\landing\\\n{PATH}=country");
    let escape = format!("home=C:\\users\\\n{PATH}=country");
    assert_eq!(path("streamer", &trailing).0, "north");
    assert_eq!(path("streamer", &escape).0, "north");

    let (unnamed, log) = path("avro", &trailing);
    assert_eq!(unnamed, "");
    assert_contains(&log, &[PATH, "is not set as lakekey reads", "writer = "]);
    let (_, error) = folder("avro", &escape).run_on_orders("keys", 2);
    assert_contains(&error, &["line 2", "writer = \"streamer\""]);
}

#[test]
fn a_transformer_that_replaces_the_partition_column_is_refused_or_warned_of() {
    let option = "hoodie.streamer.transformer.sql";
    let properties = format!("{PATH}=ts\n{option}=SELECT id, to_date(ts) AS ts FROM <SRC>");
    let (_, error) = folder("streamer", &properties).run_on_orders("keys", 2);
    assert_contains(&error, &["cannot follow", option]);
    assert_contains(&path("avro", &properties).1, &["ignores", option]);
}

#[test]
fn a_record_for_which_spark_has_no_key_is_held_back() {
    let folder = folder("spark", &format!("{PATH}=day"));
    folder.write(
        "orders.jsonl",
        json!({"id": "7", "day": -719_162, "at": 0}).to_string(),
    );
    let (out, _) = folder.run_on_orders("keys", 0);
    assert_contains(&out, &["\"error\"", "before 1582-10-15"]);
}
