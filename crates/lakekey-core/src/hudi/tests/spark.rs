//! Spark's key generation modes, and lakekey's errors where Spark has no key. The recorded vectors
//! cover the rest.

use super::*;

const UPSERT: &str = "writer=spark; version=1.1.1";
const BULK: &str = "writer=spark; version=1.1.1; operation=bulk_insert";
const BY_TIME: &str = "class=org.apache.hudi.keygen.TimestampBasedKeyGenerator; key=id; path=x; \
    type=EPOCHMILLISECONDS; out=yyyy/MM/dd; tz=UTC";
const ROW_WRITER: &str = "hoodie.datasource.write.row.writer.enable";

#[test]
fn the_operation_decides_the_text_of_a_timestamp() {
    for (options, expected) in [
        ("writer=avro; operation=bulk_insert", "1772323200120"),
        (UPSERT, "1772323200120000"),
        (BULK, "2026-03-01 00:00:00.12"),
        (
            &format!("{BULK}; jvm=Asia/Kolkata"),
            "2026-03-01 05:30:00.12",
        ),
        (&format!("{BULK}; {ROW_WRITER}=false"), "1772323200120000"),
    ] {
        let sample = Sample::new(&format!("{options}; key=x; path=c"), TIMESTAMP_MILLIS, AT);
        assert_eq!(sample.answer(), format!("{expected} @ DE"), "{options}");
    }
}

#[test]
fn a_type_that_has_no_key_is_found_in_the_schema() {
    let wide = r#"{"type": "bytes", "logicalType": "decimal", "precision": 39}"#;
    for (options, kind, x, words) in [
        (
            format!("{BULK}; key=x"),
            r#""bytes""#,
            r#""a""#,
            "differs each time",
        ),
        (
            format!("{BULK}; key=id; path=y"),
            r#""int""#,
            "1",
            "row writer fails",
        ),
        (
            format!("{BULK}; {BY_TIME}"),
            TIMESTAMP_MILLIS,
            AT,
            names::LOGICAL_TIMESTAMPS,
        ),
        (
            format!("{UPSERT}; key=x"),
            r#"["int", "string"]"#,
            r#"{"int": 1}"#,
            "member0",
        ),
        (
            format!("{BULK}; key=x.member0"),
            r#"["int", "string"]"#,
            r#"{"int": 1}"#,
            "member0",
        ),
        (format!("{UPSERT}; key=x"), wide, "1", "over 38 digits"),
        (
            format!("{UPSERT}; key=x; version=0.14.1"),
            LOCAL_MILLIS,
            AT,
            "this release of Hudi refuses",
        ),
    ] {
        Sample::new(&options, kind, x).assert_review_predicts(words);
    }
}

#[test]
fn a_value_that_from_avro_refuses_names_its_cause() {
    let narrow = r#"{"type": "bytes", "logicalType": "decimal", "precision": 2}"#;
    for (kind, x, words) in [
        (DATE, "-141428", "1582-10-14 @"),
        (DATE, "-141427", "1582-10-15 @"),
        (TIMESTAMP_MILLIS, "-2208988800001", "-2208988800001000 @"),
        (TIMESTAMP_MILLIS, "-2208988800000", "-2208988800000000 @"),
        (TIMESTAMP_MILLIS, "9300000000000000", "overflows"),
        (narrow, "100", "more than the 2 digits"),
        (narrow, "-99", "-99 @"),
    ] {
        assert_mentions(
            &Sample::new(&format!("{UPSERT}; key=x"), kind, x).answer(),
            words,
        );
    }
}

#[test]
fn the_row_writer_has_no_key_for_a_time_of_the_older_calendar() {
    for (kind, x, words) in [
        (DATE, "-141428", "before 1582-10-15"),
        (TIMESTAMP_MILLIS, "-2208988800001", "before 1900"),
    ] {
        let sample = Sample::new(&format!("{BULK}; key=x"), kind, x);
        assert_mentions(&sample.answer(), words);
    }
}

#[test]
fn the_review_goes_by_the_unit_that_spark_hands_on() {
    let findings = |more: &str| {
        Sample::new(
            &format!("{UPSERT}; {BY_TIME}; {more}"),
            TIMESTAMP_MILLIS,
            AT,
        )
        .findings()
    };
    assert!(findings("")[0].fatal);
    assert_mentions(
        &findings("")[0].message,
        "turns into microseconds, but Hudi reads its number as milliseconds",
    );
    assert_eq!(findings("type=EPOCHMICROSECONDS"), []);
    assert_eq!(findings("logical=true"), []);

    let in_key =
        |options: &str| Sample::new(&format!("{options}; key=x"), TIMESTAMP_MILLIS, AT).findings();
    assert_eq!(in_key(UPSERT), []);
    assert_mentions(&in_key(BULK)[0].message, "jvm_timezone");
}

#[test]
fn spark_ignores_the_type_of_generator_even_beside_a_table() {
    let mut settings = settings(&format!("{UPSERT}; {SIMPLE}; generator=COMPLEX"));
    for table in [
        None,
        Some("hoodie.table.recordkey.fields=id; hoodie.table.partition.fields=country"),
    ] {
        settings.table = table.map(options);
        let table = Table::new(&settings, NOW_MS).unwrap();
        assert_mentions(&table.describe(), "through Spark, Simple generator");
        assert_mentions(
            &table.warnings()[0],
            "Spark ignores hoodie.datasource.write.keygenerator.type",
        );
    }
}

#[test]
fn an_unsupported_mode_is_refused_by_name() {
    let merger = "hoodie.write.record.merge.custom.implementation.classes";
    for (options, words) in [
        (
            format!("{UPSERT}; operation=bootstrap"),
            "write.operation is \"bootstrap\"",
        ),
        (
            format!("{UPSERT}; {merger}=org.apache.hudi.DefaultSparkRecordMerger"),
            merger,
        ),
        (
            format!("{BULK}; hoodie.populate.meta.fields=false"),
            "hoodie.populate.meta.fields",
        ),
        (
            format!("{BULK}; slashes=true; version=1.2.0"),
            "fails on every record",
        ),
        (
            format!("{BULK}; slashes=true; version=1.2.1"),
            names::SLASH_DATES,
        ),
    ] {
        assert_mentions(&refusal(&format!("{SIMPLE}; {options}")), words);
    }
}
