//! What is refused or warned of at start.

use super::*;

#[test]
fn a_refusal_names_the_remedy() {
    for (base, more, remedy) in [
        (MILLIS, "tz=\"GMT+8:00\"", "read it as GMT"),
        (MILLIS, "tz=\"GMT+8:00\"", "Did you mean GMT+8:00?"),
        (MILLIS, "tz=UTC+8", "Did you mean GMT+8?"),
        (MILLIS, "out.tz=Asia/Tokio", "Did you mean Asia/Tokyo?"),
        (MILLIS, "jvm=Mars", "jvm_timezone"),
        (MILLIS, "out=", "yyyy/MM/dd"),
        (MILLIS, "out=yyyy-MM-ddTHH", "write 'T'"),
        (MILLIS, "out=yyyy z; tz=Asia/Tokyo", "ZZZ"),
        (MILLIS, "type=EPOCHMICROSECONDS; version=0.15.0", "SCALAR"),
        (
            MILLIS,
            "hoodie.keygen.datetime.parser.class=my.Parser",
            "custom-generator.md",
        ),
        (
            STRINGS,
            "hoodie.keygen.timebased.input.dateformat.list.delimiter.regex=|",
            "[|]",
        ),
        (
            SIMPLE,
            "generator=CUSTOM; path=inserted_at",
            "inserted_at:TIMESTAMP",
        ),
        (
            SIMPLE,
            "generator=CUSTOM; path=inserted_at",
            "inserted_at:SIMPLE",
        ),
        (SIMPLE, "generator=SIMPLE; key=id,n", "Complex"),
        (SIMPLE, "key=", "surrogate_key = \"kafka-offset\""),
        (
            SIMPLE,
            "class=com.acme.Keys",
            "docs/how-to/custom-generator.md",
        ),
        (
            SIMPLE,
            "class=SimpleKeyGenerator",
            "Did you mean org.apache.hudi.keygen.SimpleKeyGenerator?",
        ),
        (SIMPLE, "version=0.13.1", "0.14.0, 0.14.1"),
        (SIMPLE, "version=1.2.2", "1.2.0, 1.2.1"),
        (SIMPLE, "version=latest", "1.2.1"),
        (SIMPLE, "index=GLOBAL", "GLOBAL_BLOOM"),
        (SIMPLE, "index=BUCKET; hash=country", "key fields"),
    ] {
        assert_mentions(&refusal(&format!("{base}; {more}")), remedy);
    }
}

#[test]
fn a_misspelt_option_is_refused_with_the_nearest_name() {
    for (written, meant) in [
        (
            "hoodie.datasource.write.recordkey.fields",
            names::KEY_FIELDS,
        ),
        (
            "hoodie.datasource.write.partition.path.field",
            names::PATH_FIELDS,
        ),
        (
            "hoodie.datasource.write.hive.style.partitioning",
            names::HIVE_STYLE,
        ),
        ("hoodie.datasource.write.keygen.class", names::CLASS),
        (
            "hoodie.keygen.timebased.output.format",
            names::OUTPUT_FORMAT,
        ),
        (
            "hoodie.streamer.keygen.timebased.timezone",
            "keygen.timebased.timezone\"?",
        ),
        ("hoodie.bucket.index.num.bucket", names::BUCKET_COUNT),
        ("recordkey.field", names::KEY_FIELDS),
        (
            "hoodie.datasource.write.partition.field",
            names::PATH_FIELDS,
        ),
        (
            "hoodie.datasource.write.hive_style_partition",
            names::HIVE_STYLE,
        ),
        (
            "hoodie.datasource.hive_style_partitioning",
            names::HIVE_STYLE,
        ),
        ("hoodie.keygen.timezone", names::ZONE),
        ("hoodie.bucket.num.buckets", names::BUCKET_COUNT),
    ] {
        assert_mentions(&refusal(&format!("{SIMPLE}; {written}=x")), meant);
    }
}

#[test]
fn the_writers_other_options_pass() {
    let others = "hoodie.datasource.write.precombine.field=ts; hoodie.table.name=t; hoodie.index.class=; \
                  hoodie.bucket.index.max.num.buckets=9; hoodie.datasource.hive_sync.partition_fields=c; \
                  hoodie.datasource.write.partitions.to.delete=a; \
                  hoodie.write.complex.keygen.validation.enable=false; bootstrap.servers=k:9092";
    assert!(
        table_of(&format!("{SIMPLE}; {others}"))
            .warnings()
            .is_empty()
    );
}

#[test]
fn common_mistakes_are_warned_of() {
    for (base, more, warning) in [
        (MILLIS, "", "lakekey assumes UTC"),
        (MILLIS, "jvm=Asia/Tokyo", "anywhere but in Asia/Tokyo"),
        (MILLIS, "tz=UTC; out=yyyy/mm/dd", "the month is MM"),
        (MILLIS, "tz=UTC; out=yyyy-mm-dd HH", "the month is MM"),
        (MILLIS, "tz=UTC; out=yyyy-MM-dd HH:MM", "the minute is mm"),
        (MILLIS, "tz=UTC; out=yyyy-MM-dd hh", "12-hour"),
        (MILLIS, "tz=UTC; out=YYYY/MM", "YYYY"),
        (MILLIS, "tz=UTC; out=yyyy/MM/DD", "day of the year"),
        (MILLIS, "tz=BST", "Asia/Dhaka"),
        (MILLIS, "tz=Asia/Almaty", "Joda-Time 2.12.5"),
        (
            MILLIS,
            "tz=UTC; out.tz=Asia/Tokyo",
            "ignores hoodie.keygen.timebased.output.timezone",
        ),
        (
            MILLIS,
            "tz=America/New_York; type=SCALAR; unit=days",
            "a day early",
        ),
        (STRINGS, "in=dd.MM.yy", "1946 to 2045"),
        (SIMPLE, "logical=true", "jvm_timezone"),
        (SIMPLE, "hive=yes", "reads as false"),
        (SIMPLE, "type=EPOCHMILLISECONDS", "never infers"),
        (SIMPLE, "slashes=true; version=1.1.1", "came in 1.2.0"),
        (
            SIMPLE,
            "generator=COMPLEX",
            "like \"id:1\" from this Hudi 1.2.1",
        ),
        (SIMPLE, "key=id,ts; index=BUCKET; hash=id", "hang"),
        (
            SIMPLE,
            "key=id, ts; index=BUCKET; version=0.15.0",
            "\" ts\" is not hashed",
        ),
    ] {
        let table = table_of(&format!("{base}; {more}"));
        assert_eq!(table.warnings().len(), 1, "{more}: {:?}", table.warnings());
        assert_mentions(&table.warnings()[0], warning);
    }
}

#[test]
fn sound_formats_are_not_warned_of() {
    for format in [
        "yyyy/MM/dd/HH",
        "yyyy-MM-dd'T'HH:mm:ss.SSSZ",
        "xxxx-ww",
        "yyyy/DDD",
        "HH:mm dd MMM yyyy",
        "hh a",
    ] {
        assert_eq!(
            table_of(&format!("{MILLIS}; tz=Europe/Berlin; out={format}")).warnings(),
            [""; 0]
        );
    }
}

#[test]
fn an_unlisted_release_takes_its_neighbours_rules_with_a_warning() {
    for (version, neighbour) in [
        ("0.14.2", "0.14.1"),
        ("0.16.0", "0.15.0"),
        ("1.1.0", "1.1.1"),
        ("1.0.3", "1.0.2"),
        ("0.15.0-amzn-1", "0.15.0"),
    ] {
        let table = table_of(&format!("{SIMPLE}; version={version}"));
        assert_eq!(table.release.name, neighbour);
        assert_mentions(&table.warnings()[0], neighbour);
    }
}

#[test]
fn later_patches_of_old_releases_name_a_single_key_field_unless_told_otherwise() {
    let key = |more: &str| table_of(&format!("generator=COMPLEX; {SIMPLE}; {more}")).describe();
    for version in ["0.14.2", "0.15.1", "1.0.3", "0.15.1-amzn-0"] {
        assert_mentions(&key(&format!("version={version}")), "key id:{id},");
        let flagged = format!("version={version}; hoodie.write.complex.keygen.new.encoding=true");
        assert_mentions(&key(&flagged), "key {id},");
    }
    for version in ["0.14.1", "0.15.0-amzn-1", "1.0.2"] {
        assert_mentions(&key(&format!("version={version}")), "key {id},");
    }
}

#[test]
fn the_index_class_outranks_the_type() {
    let with = |class| {
        table_of(&format!(
            "{SIMPLE}; index=BLOOM; hoodie.index.class={class}"
        ))
    };
    let known = with("org.apache.hudi.index.simple.HoodieGlobalSimpleIndex");
    assert_eq!(known.index(), Index::Global { updates_path: true });
    let unknown = with("com.example.HoodieGlobalSimpleIndex");
    assert_eq!(unknown.index(), Index::PerPartition);
    assert_mentions(&unknown.warnings()[0], "does not know that class");
}

#[test]
fn the_index_has_the_scope_of_sparks_or_flinks_option() {
    for (more, index) in [
        ("", Index::PerPartition),
        ("index=GLOBAL_BLOOM", Index::Global { updates_path: true }),
        (
            "index=global_simple; hoodie.simple.index.update.partition.path=false",
            Index::Global {
                updates_path: false,
            },
        ),
        (
            "index=RECORD_INDEX",
            Index::Global {
                updates_path: false,
            },
        ),
        ("index=RECORD_LEVEL_INDEX", Index::PerPartition),
        (
            "index.type=FLINK_STATE",
            Index::Global { updates_path: true },
        ),
        (
            "index.type=FLINK_STATE; changelog.enabled=true",
            Index::PerPartition,
        ),
        (
            "index=BUCKET; hoodie.index.bucket.engine=CONSISTENT_HASHING",
            Index::PerPartition,
        ),
        ("index.type=BUCKET", Index::Bucket),
    ] {
        assert_eq!(
            table_of(&format!("{SIMPLE}; {more}")).index(),
            index,
            "{more}"
        );
    }
    assert_mentions(
        &table_of(&format!("{SIMPLE}; index.type=BUCKET")).describe(),
        "of 4 buckets",
    );
}

#[test]
fn a_declared_type_is_reviewed_before_any_record() {
    let stamp = typed(Value::Long(1), Logical::TimestampMicros);
    for (short, slot, field, fatal, words) in [
        (SIMPLE, 0, plain(Value::Double(1.0)), false, "JDK 19"),
        (SIMPLE, 0, stamp, false, "[hudi] writer"),
        (SIMPLE, 0, plain(Value::Map), true, "is a map"),
        (
            SIMPLE,
            1,
            Field::Absent { depth: 0 },
            true,
            "__HIVE_DEFAULT_PARTITION__",
        ),
        (
            MILLIS,
            1,
            typed(Value::Int(1), Logical::Date),
            true,
            "SCALAR with the unit days",
        ),
        (MILLIS, 1, text("x"), true, "DATE_STRING"),
        (STRINGS, 1, stamp, true, "EPOCHMICROSECONDS"),
    ] {
        let findings = table_of(short).review(slot, vec![field].column_type(0), &[field]);
        assert_eq!(findings[0].fatal, fatal, "{words}");
        assert_mentions(&findings[0].message, words);
    }
    assert_eq!(
        table_of(MILLIS).review(1, ColumnType::Plain(Logical::None), &[long(1)]),
        []
    );
}
