//! Which changes of settings keep the canonical settings, and so pass a contract.

use super::*;

const BUCKETS: &str = "key=id,n; path=country; index=BUCKET";

fn meanings(base: &str, one: &str, other: &str) -> [BTreeMap<String, String>; 2] {
    [one, other].map(|more| table_of(&format!("{base}; {more}")).canonical_settings())
}

#[test]
fn another_spelling_has_the_same_meaning() {
    for (base, one, other) in [
        (
            SIMPLE,
            "",
            "class=org.apache.hudi.keygen.SimpleAvroKeyGenerator",
        ),
        (
            SIMPLE,
            "generator=simple",
            "generator=CUSTOM; path=country:SIMPLE",
        ),
        (
            SIMPLE,
            "",
            "hive=false; encode=FALSE; hoodie.table.name=t; index=GLOBAL_BLOOM",
        ),
        (SIMPLE, "version=0.14.0", "jvm=Asia/Tokyo"),
        (SIMPLE, "", "generator=COMPLEX; version=1.0.2"),
        (SIMPLE, "key=id,n", "key= id , n"),
        (SIMPLE, "version=1.1.1; slashes=true", ""),
        ("key=id", "hive=true", ""),
        (
            MILLIS,
            "tz=UTC",
            "hoodie.deltastreamer.keygen.timebased.output.timezone=Etc/UTC",
        ),
        (MILLIS, "tz=GMT; jvm=Asia/Tokyo", "in.tz=Asia/Tokyo"),
        (MILLIS, "tz=Asia/Calcutta", "jvm=IST"),
        (MILLIS, "tz=GMT+8:00", "tz=Etc/GMT-8"),
        (
            MILLIS,
            "type=UNIX_TIMESTAMP",
            "type=SCALAR; out=yyyy'/'MM'/'dd",
        ),
        (
            MILLIS,
            "type=EPOCHMICROSECONDS",
            "type=SCALAR; unit=microseconds; version=0.15.0",
        ),
        (STRINGS, "jvm=America/New_York", "type=MIXED"),
        (
            STRINGS,
            "in=yyyy-MM-dd,yyyyMMdd",
            "in=yyyy-MM-dd| yyyyMMdd; hoodie.keygen.timebased.input.dateformat.list.delimiter.regex=[|]",
        ),
        (BUCKETS, "", "buckets=256; hash=n,id; version=1.0.0"),
    ] {
        let [first, second] = meanings(base, one, other);
        assert_eq!(first, second, "{one} | {other}");
    }
}

#[test]
fn whatever_can_change_a_key_a_path_or_a_bucket_changes_the_meaning() {
    for (base, one, other) in [
        (SIMPLE, "", "generator=COMPLEX"),
        (
            SIMPLE,
            "generator=COMPLEX; version=1.0.2",
            "generator=COMPLEX; version=1.1.1",
        ),
        (SIMPLE, "key=id,n", "key=n,id"),
        (SIMPLE, "", "path=city"),
        (SIMPLE, "", "hive=true"),
        (SIMPLE, "", "encode=true"),
        (SIMPLE, "slashes=true", "slashes=true; version=1.2.0"),
        (SIMPLE, "", "logical=true"),
        (SIMPLE, "logical=true", "logical=true; jvm=Asia/Tokyo"),
        (MILLIS, "", "jvm=Asia/Tokyo"),
        (MILLIS, "", "out=yyyy/mm/dd"),
        (MILLIS, "", "type=UNIX_TIMESTAMP"),
        (MILLIS, "out=ZZZ; tz=UTC", "out=ZZZ; tz=Etc/UTC"),
        (STRINGS, "out.tz=UTC", "out.tz=UTC; jvm=Asia/Tokyo"),
        (STRINGS, "", "in=yyyy-dd-MM"),
        // Only the path of a null differs.
        (STRINGS, "", "tz=America/New_York"),
        (STRINGS, "in=yyyy-MM-ddZ", "in=yyyy-MM-ddZ; tz=UTC"),
        (BUCKETS, "", "index=BLOOM"),
        (BUCKETS, "", "buckets=8"),
        (BUCKETS, "", "hash=id"),
        (BUCKETS, "", "version=0.15.0"),
        (
            BUCKETS,
            "",
            "hoodie.bucket.index.partition.expressions=IN,4",
        ),
        (BUCKETS, "key=id, n", "key=id, n; version=1.2.0"),
    ] {
        let [first, second] = meanings(base, one, other);
        assert_ne!(first, second, "{one} | {other}");
    }
}

/// Contracts already hold these identifiers: changing one would stop every deployment that has it.
#[test]
fn the_stored_identifiers_never_change() {
    let table = table_of(&format!(
        "{STRINGS}; generator=CUSTOM; key=id,n; path=country:simple,ts:timestamp; hive=true; encode=true; \
         in.tz=US/Eastern; out.tz=GMT+8; logical=true; jvm=Asia/Tokyo; index=BUCKET; hash=id; version=0.15.0"
    ));
    let expected = options(
        "key=id,n; record_key.form=field-value; path=country,ts:TIMESTAMP; \
         hive=true; encode=true; type=DATE_STRING; in=[\"yyyy-MM-dd\"]; out=yyyy/MM/dd; in.tz=America/New_York; \
         out.tz=+08:00; partition_path.null_timestamp=1969/12/31; \
         partition_path.logical_timestamp_zone=+08:00; \
         logical=true; hudi.jvm_timezone=Asia/Tokyo; buckets=256; hash=id; \
         bucket.key_parsing=split",
    );
    assert_eq!(table.canonical_settings(), expected);
}

#[test]
fn a_user_defined_generator_adds_its_class_fields_and_settings() {
    struct Salted(String);
    impl KeyGenerator for Salted {
        fn key_fields(&self) -> Vec<String> {
            vec!["id".into()]
        }
        fn partition_fields(&self) -> Vec<String> {
            Vec::new()
        }
        fn record_key(&self, record: &Record<'_>, out: &mut String) -> Result<(), String> {
            record.push_text("undeclared", out).map(drop)
        }
        fn partition_path(&self, _: &Record<'_>, _: &mut String) -> Result<(), String> {
            Ok(())
        }
        fn meaning(&self) -> BTreeMap<String, String> {
            BTreeMap::from([("salt".into(), self.0.clone())])
        }
    }
    let extensions = Extensions::new().key_generator("my.Salted", |options| {
        Ok(Salted(options["my.salt"].clone()))
    });
    let settings = HudiSettings {
        extensions,
        ..settings("class=my.Salted; my.salt=x")
    };
    let table = Table::new(&settings, NOW_MS).unwrap();
    assert_eq!(
        table.canonical_settings(),
        options("class=my.Salted; key=id; generator.salt=x")
    );
    assert_mentions(
        &keys_of(&table, vec![long(1)]).unwrap_err().message,
        "key_fields",
    );
}

#[test]
fn each_way_to_other_keys_has_a_meaning_of_its_own() {
    let meanings = [
        "",
        "writer=spark",
        "writer=spark; operation=bulk_insert",
        "writer=spark; operation=bulk_insert; jvm=Asia/Tokyo",
        "writer=flink",
        "writer=flink; tz=Asia/Tokyo",
        "writer=flink; write.partition.format=yyyyMMdd",
        "writer=flink; class=org.apache.hudi.keygen.SimpleAvroKeyGenerator",
        "writer=flink; write.operation=insert",
        "writer=flink; write.operation=insert; jvm=Asia/Tokyo",
    ]
    .map(|more| table_of(&format!("{SIMPLE}; {more}")).canonical_settings());
    for (number, meaning) in meanings.iter().enumerate() {
        assert!(!meanings[..number].contains(meaning), "{meaning:?}");
    }
}

#[test]
fn a_writer_that_changes_no_key_adds_no_entry() {
    for (one, other) in [
        ("", "writer=streamer"),
        (
            "",
            "writer=streamer; hoodie.streamer.transformer.sql=SELECT * FROM <SRC>",
        ),
        (
            "writer=spark",
            "writer=spark; operation=insert; jvm=Asia/Tokyo",
        ),
        ("writer=flink", "writer=flink; version=0.15.0"),
    ] {
        let [first, second] = meanings(SIMPLE, one, other);
        assert_eq!(first, second, "{other}");
    }
    assert!(
        !table_of(SIMPLE)
            .canonical_settings()
            .contains_key("hudi.writer")
    );
}
