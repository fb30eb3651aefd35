//! Flink's rules after 0.13.0, which were read from its source, and what lakekey refuses. The
//! recorded vectors cover the cases that were run in Flink.

use super::*;

const UPSERT: &str = "writer=flink; version=1.0.2";
const APPEND: &str = "writer=flink; version=1.0.2; write.operation=insert";
const UNKNOWN: &str = "writer=flink; version=1.1.1";
const TINY: &str = r#"{"type": "bytes", "logicalType": "decimal", "precision": 20, "scale": 10}"#;

fn answer(options: &str, kind: &str, x: &str) -> String {
    Sample::new(options, kind, x).answer()
}

#[test]
fn the_factory_formats_a_column_by_its_type_in_every_mode() {
    let nullable = format!(r#"["null", {DATE}]"#);
    for mode in [UPSERT, APPEND, UNKNOWN] {
        for (more, kind, x, path) in [
            ("", DATE, "20513", "20260301"),
            ("jvm=Asia/Kolkata", TIMESTAMP_MILLIS, AT, "2026030100"),
            (
                "write.partition.format=yyyy/MM; hive=true",
                DATE,
                "20513",
                "x=2026/03",
            ),
            ("write.partition.format=yyyy/MM", r#""long""#, AT, AT),
            ("", &nullable, "null", "19700102"),
        ] {
            let options = format!("{mode}; key=id; path=x; {more}");
            assert_eq!(
                answer(&options, kind, x),
                format!("7 @ {path}"),
                "{options}"
            );
        }
    }
}

#[test]
fn the_options_decide_between_avro_and_row_data() {
    const UNSURE: &str = "does not know which";
    for (options, expected) in [
        (UPSERT.into(), "2026-03-01 @"),
        (APPEND.into(), "20513 @"),
        (format!("{UNKNOWN}; write.operation=BULK_INSERT"), "20513 @"),
        (
            format!("{APPEND}; write.insert.cluster=true"),
            "2026-03-01 @",
        ),
        (
            format!("{APPEND}; table.type=MERGE_ON_READ; clustering.schedule.enabled=true"),
            "20513 @",
        ),
        (format!("{APPEND}; table.type=MERGE_ON_READ"), UNSURE),
        (UNKNOWN.into(), UNSURE),
    ] {
        assert_mentions(
            &answer(&format!("{options}; key=x"), DATE, "20513"),
            expected,
        );
    }
}

/// The counts are those of `Timestamp.valueOf(LocalDateTime)` on JDK 17.
#[test]
fn an_appended_timestamp_key_is_read_in_the_jvms_zone() {
    for (zone, kind, x, key) in [
        ("UTC", TIMESTAMP_MICROS, "1772323200120456", "1772323200120"),
        ("Asia/Kolkata", TIMESTAMP_MILLIS, AT, "1772303400120"),
        // 02:30 on the days when the clocks skip it and repeat it.
        (
            "Europe/Berlin",
            TIMESTAMP_MILLIS,
            "1774751400000",
            "1774747800000",
        ),
        (
            "Europe/Berlin",
            TIMESTAMP_MILLIS,
            "1792895400000",
            "1792891800000",
        ),
    ] {
        assert_eq!(
            answer(&format!("{APPEND}; key=x; jvm={zone}"), kind, x),
            format!("{key} @ ")
        );
    }
}

#[test]
fn one_appended_key_field_is_named_only_from_1_1_and_beside_several_partition_fields() {
    let complex = "class=org.apache.hudi.keygen.ComplexAvroKeyGenerator";
    let new_encoding =
        "hoodie.write.complex.keygen.new.encoding=true; hoodie.write.table.version=8";
    for (more, key) in [
        ("version=0.14.0; path=c,x".into(), "7"),
        ("version=1.1.1; path=c,x".into(), "id:7"),
        (format!("version=1.1.1; path=c,x; {new_encoding}"), "7"),
        (format!("version=1.1.1; path=c; {complex}"), "7"),
    ] {
        let answer = answer(&format!("{APPEND}; key=id; {more}"), r#""int""#, "1");
        assert!(
            answer.starts_with(&format!("{key} @ DE")),
            "{more}: {answer}"
        );
    }
}

#[test]
fn an_unknown_mode_gives_a_key_only_where_both_would_give_it() {
    let kinds = [
        (r#""string""#, r#""a/b""#),
        (r#""double""#, "1e20"),
        (r#""bytes""#, r#""a""#),
        (TINY, "0.00000001"),
        (
            r#"{"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 6}"#,
            "0.000001",
        ),
        (DATE, "20513"),
        (TIMESTAMP_MILLIS, AT),
        (TIMESTAMP_MICROS, "1772323200120456"),
        (LOCAL_MILLIS, AT),
    ];
    let by_time = "class=org.apache.hudi.keygen.TimestampBasedAvroKeyGenerator; key=id; path=x; type=SCALAR; out=yyyyMMddHH";
    let mut answered = 0;
    for place in ["key=x", "key=id,c; path=x", "key=id; path=x", by_time] {
        for more in ["", "logical=true", "jvm=Asia/Tokyo"] {
            for (kind, x) in kinds {
                let [unknown, by_avro, by_rows] = [UNKNOWN, UPSERT, APPEND]
                    .map(|mode| answer(&format!("{mode}; {place}; {more}"), kind, x));
                if unknown.contains(" @ ") {
                    assert_eq!(
                        [&unknown; 2],
                        [&by_avro, &by_rows],
                        "{place}; {more}: {kind}"
                    );
                    answered += 1;
                }
            }
        }
    }
    assert!(answered > 36, "{answered}");
}

#[test]
fn a_column_that_is_not_certain_is_found_in_the_schema() {
    let time = r#"{"type": "long", "logicalType": "time-micros"}"#;
    for (options, kind, x, words) in [
        (
            format!("{UPSERT}; key=id; path=x"),
            TIMESTAMP_MICROS,
            "1",
            "TIMESTAMP(3)",
        ),
        (
            format!("{UPSERT}; key=id; path=x"),
            LOCAL_MILLIS,
            AT,
            "TIMESTAMP(3)",
        ),
        (
            format!("{UPSERT}; key=id; path=y"),
            DATE,
            "1",
            "not in the record's schema",
        ),
        (
            format!("{UPSERT}; key=x"),
            r#"["int", "long"]"#,
            r#"{"int": 1}"#,
            "a union",
        ),
        (format!("{UPSERT}; key=x"), time, "1", "a time of day"),
        (
            format!("{APPEND}; key=x"),
            r#""bytes""#,
            r#""a""#,
            "differs each time",
        ),
        (format!("{UNKNOWN}; key=x"), TINY, "1", "write.operation"),
    ] {
        Sample::new(&options, kind, x).assert_review_predicts(words);
    }
}

#[test]
fn a_format_that_has_no_effect_is_not_passed_over_in_silence() {
    let options = format!("{UPSERT}; key=id; path=x; write.partition.format=yyyy");
    assert_eq!(Sample::new(&options, TIMESTAMP_MILLIS, AT).findings(), []);
    let of_long = Sample::new(&options, r#""long""#, AT).findings();
    assert_mentions(&of_long[0].message, "ignores write.partition.format");
    let two_keys = table_of(&format!("{options}; key=id,c"));
    assert_mentions(&two_keys.warnings()[0], "ignores write.partition.format");
}

#[test]
fn options_that_are_not_certain_are_refused_by_name() {
    let class = |name| format!("class=org.apache.hudi.keygen.{name}AvroKeyGenerator");
    for (options, words) in [
        (format!("{UPSERT}; key=a.b"), names::KEY_FIELDS),
        (format!("{UPSERT}; path=a, b"), names::PATH_FIELDS),
        (format!("{UPSERT}; hive=1"), names::HIVE_STYLE),
        (format!("{UPSERT}; generator=COMPLEX"), names::TYPE),
        (
            format!("{UPSERT}; operation=bulk_insert"),
            "goes by write.operation",
        ),
        (
            format!("{UPSERT}; write.partition.format=bogus"),
            "write.partition.format has",
        ),
        (
            format!("{UPSERT}; path=a:SIMPLE; {}", class("Custom")),
            "field:TYPE",
        ),
        (format!("{UNKNOWN}; {}", class("Complex")), names::CLASS),
        (
            format!("{UNKNOWN}; path=a,b; {}=true", names::NEW_ENCODING),
            names::NEW_ENCODING,
        ),
        (
            format!("{APPEND}; version=1.2.0; slashes=true"),
            names::SLASH_DATES,
        ),
        (
            format!("{APPEND}; {}; type=DATE_STRING", class("TimestampBased")),
            names::TIMESTAMP_TYPE,
        ),
    ] {
        assert_mentions(&refusal(&format!("{SIMPLE}; {options}")), words);
    }
}

#[test]
fn the_index_has_flinks_defaults() {
    let index = |options: &str| table_of(&format!("{SIMPLE}; {options}")).index();
    assert_eq!(index(UPSERT), Index::Global { updates_path: true });
    assert_eq!(index(APPEND), Index::PerPartition);
    assert_mentions(
        &table_of(&format!("{SIMPLE}; {UPSERT}; index=BUCKET")).describe(),
        "of 4 buckets",
    );
}

#[test]
fn the_factory_chooses_again_whatever_class_the_table_stores() {
    let mut settings = settings(UPSERT);
    settings.table = Some(options(
        "hoodie.table.recordkey.fields=id; hoodie.table.partition.fields=x; hoodie.table.keygenerator.type=TIMESTAMP_AVRO",
    ));
    let table = Table::new(&settings, NOW_MS).unwrap();
    let keys = keys_of(
        &table,
        vec![long(7), typed(Value::Int(20513), Logical::Date)],
    );
    assert_eq!(keys.unwrap().partition_path, "20260301");
}
