//! How `[hudi] writer` affects the computed keys.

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
    let folder = folder("spark", &format!("{PATH}=at"));
    let order = json!({"id": "7", "day": 0, "at": i64::MAX});
    folder.write("orders.jsonl", order.to_string());
    let (out, _) = folder.run_on_orders("keys", 0);
    assert_contains(&out, &["\"error\"", "overflows"]);
}

/// The question that `keys` reports for the order, with no writer named.
fn question(release: &str, properties: &str, more: &str) -> Option<String> {
    let micros = json!(["null", {"type": "long", "logicalType": "timestamp-micros"}]);
    let folder = folder("", properties).with_column("micros", &micros);
    let config = format!("[hudi]\nversion = '{release}'\nproperties = ['job']\n{more}");
    folder.write("lakekey.toml", config);
    let (_, log) = folder.run_on_orders("keys", 0);
    log.contains("writers differ").then_some(log)
}

#[test]
fn with_no_writer_named_lakekey_asks_wherever_writers_differ() {
    let bulk = "hoodie.datasource.write.operation=bulk_insert";
    for (release, properties, words) in [
        (
            "1.1.1",
            format!("{PATH}=at"),
            &[
                "\"1772357400120\"",
                "\"1772357400120000\"",
                "\"2026030109\"",
            ][..],
        ),
        ("0.15.0", format!("{KEY},at"), &["at:1772357400120000"]),
        ("1.1.1", format!("{PATH}=day"), &["2026-03-01", "20260301"]),
        ("1.1.1", format!("{KEY},micros\n{bulk}"), &["09:30:00.12"]),
    ] {
        let log = question(release, &properties, "").expect(&properties);
        assert_contains(&log, &["[hudi] writer", "\"streamer\"", "\"spark\""]);
        assert_contains(&log, words);
        for settled in ["writer = 'avro'", "[output]\nvalue = 'keyed-row'"] {
            assert_eq!(question(release, &properties, settled), None);
        }
    }
}

#[test]
fn it_does_not_ask_where_they_agree() {
    let write = "hoodie.datasource.write";
    let simple = format!("{write}.keygenerator.class=org.apache.hudi.keygen.SimpleKeyGenerator");
    let flag = format!("{write}.keygenerator.consistent.logical.timestamp.enabled=true");
    for release in ["0.15.0", "1.1.1"] {
        for properties in [
            format!("{PATH}=country"),
            format!("{PATH}=country,ts"),
            format!("{PATH}=day\n{simple}"),
            format!("{PATH}=country,day"),
            format!("{PATH}=country:SIMPLE\n{write}.keygenerator.type=CUSTOM"),
            format!("{KEY},micros\n{PATH}=country"),
            format!("{KEY},at\n{PATH}=country\n{flag}"),
        ] {
            assert_eq!(question(release, &properties, ""), None, "{properties}");
        }
    }
}

#[test]
fn what_a_release_lacks_is_refused() {
    let index = |name| format!("'hoodie.index.type' = '{name}'");
    let several = "'hoodie.datasource.write.precombine.field' = 'ts,shop'".to_owned();
    for (option, lacks, has) in [
        (index("RECORD_LEVEL_INDEX"), "1.0.2", "1.1.1"),
        (index("global_record_level_index"), "0.15.0", "1.2.0"),
        (index("HBASE"), "1.1.1", "1.0.2"),
        (several, "1.0.2", "1.1.1"),
    ] {
        for output in ["", "\n[output]\nvalue = 'keyed-row'"] {
            let options = [BY_COUNTRY, &option, output].concat();
            let (_, error) = Folder::of_release(lacks, &options, []).run("writer-config", 2);
            assert_contains(&error, &[lacks]);
            Folder::of_release(has, &options, []).run("writer-config", 0);
        }
    }
}

#[test]
fn the_record_index_of_a_table_is_proposed_with_its_own_scope() {
    for (is_partitioned, index) in [(true, "RECORD_LEVEL_INDEX"), (false, "RECORD_INDEX")] {
        let folder = Folder::new("", []);
        for within in [".index_defs", "timeline"] {
            std::fs::create_dir_all(folder.0.path().join("t/.hoodie").join(within)).unwrap();
        }
        let stored = include_str!("../hudi/data/tables/1.1.1/record-index/hoodie.properties");
        folder.write("t/.hoodie/hoodie.properties", stored);
        let definition = json!({"indexOptions": {"isPartitioned": is_partitioned.to_string()}});
        let definitions = json!({"indexDefinitions": {"record_index": definition}});
        folder.write("t/.hoodie/.index_defs/index.json", definitions.to_string());
        let mut init = Command::new(env!("CARGO_BIN_EXE_lakekey"));
        let done = init
            .current_dir(&folder.0)
            .args(["init", "--table", "t"])
            .output();
        let printed = String::from_utf8(done.unwrap().stdout).unwrap();
        assert_contains(&printed, &[&format!("index.type\" = \"{index}\"")]);
    }
}
