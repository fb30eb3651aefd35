//! An option that affects keys or paths is supported, refused or warned of.

use super::*;

const SQL: &str = "hoodie.streamer.transformer.sql";

#[test]
fn its_own_writer_refuses_such_an_option_and_any_other_warns() {
    for (owner, option, value, more) in [
        (
            "streamer",
            SQL,
            "SELECT *, upper(city) AS country FROM <SRC>",
            "",
        ),
        (
            "streamer",
            "hoodie.deltastreamer.transformer.sql.2",
            "SELECT country FROM <SRC>",
            "",
        ),
        (
            "streamer",
            "hoodie.streamer.transformer.sql.file",
            "/jobs/t.sql",
            "",
        ),
        (
            "streamer",
            "hoodie.streamer.transformer.class",
            "com.example.Mine",
            "",
        ),
        (
            "streamer",
            "hoodie.streamer.source.kafka.append.offsets",
            "true",
            "key=_hoodie_kafka_source_offset",
        ),
        (
            "streamer",
            "hoodie.streamer.schemaprovider.schema_post_processor.delete.columns",
            "a,country",
            "",
        ),
        (
            "streamer",
            "hoodie.streamer.write.row.writer.enable",
            "true",
            "",
        ),
        ("spark", "primaryKey", "id", ""),
        (
            "spark",
            "hoodie.spark.sql.insert.into.operation",
            "bulk_insert",
            "",
        ),
        ("flink", "write.utc-timezone", "false", "jvm=Asia/Tokyo"),
        (
            "flink",
            "properties.hoodie.datasource.write.hive_style_partitioning",
            "true",
            "",
        ),
    ] {
        for writer in ["avro", "streamer", "spark", "flink"] {
            let without = format!("{SIMPLE}; {more}; writer={writer}");
            let with = format!("{without}; {option}={value}");
            if writer == owner {
                assert_mentions(&refusal(&with), &format!("cannot follow {option}"));
                continue;
            }
            assert_mentions(&table_of(&with).warnings().join("\n"), option);
            assert_eq!(
                table_of(&with).canonical_settings(),
                table_of(&without).canonical_settings()
            );
        }
    }
}

#[test]
fn flinks_format_draws_a_warning_and_changes_nothing_under_avro() {
    let sample = Sample::new(
        "key=id; path=x; write.partition.format=yyyyMMdd",
        DATE,
        "20513",
    );
    assert_eq!(sample.answer(), "7 @ 2026-03-01");
    assert_mentions(
        &sample.table.warnings()[0],
        "ignores write.partition.format",
    );
    assert_mentions(&sample.table.warnings()[0], "[hudi] writer");
}

#[test]
fn a_tables_own_spelling_must_agree_with_the_option() {
    let spelt = "hoodie.table.partition.fields";
    assert_mentions(
        &refusal(&format!("key=id; writer=spark; {spelt}=country")),
        spelt,
    );
    assert_mentions(
        &table_of(&format!("key=id; {spelt}=country")).warnings()[0],
        spelt,
    );
}

#[test]
fn an_option_that_leaves_the_key_and_the_path_alone_passes() {
    for option in [
        &format!("{SQL}=SELECT *, lower(note) AS low FROM <SRC>"),
        "hoodie.streamer.source.kafka.append.offsets=true",
        "hoodie.streamer.write.row.writer.enable=false",
        "write.utc-timezone=false",
        "hoodie.table.partition.fields=country; hoodie.table.keygenerator.type=SIMPLE_AVRO",
    ] {
        for writer in ["avro", "streamer", "spark", "flink"] {
            let table = table_of(&format!("{SIMPLE}; writer={writer}; {option}"));
            assert_eq!(table.warnings(), [""; 0], "{writer}: {option}");
        }
    }
}

#[test]
fn a_transformer_that_keeps_a_column_may_still_change_its_type() {
    let options = format!("writer=streamer; key=x; {SQL}=SELECT * FROM <SRC>");
    assert_eq!(
        Sample::new(&options, DATE, "20513").answer(),
        "2026-03-01 @ "
    );
    Sample::new(&options, TIMESTAMP_MILLIS, AT).assert_review_predicts("target schema");
}

#[test]
fn the_review_does_not_say_what_hudi_does_with_a_column_that_a_transformer_may_make() {
    let finding = |more: &str| {
        Sample::new(&format!("key=id; path=day; {more}"), DATE, "1")
            .findings()
            .remove(0)
    };
    assert_mentions(&finding("").message, "Hudi files every record");
    let made = finding(&format!("{SQL}=SELECT *, to_date(x) AS day FROM <SRC>")).message;
    assert_mentions(&made, "lakekey files every record");
    assert_mentions(&made, &format!("may make the column by {SQL}"));
}
