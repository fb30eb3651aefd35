//! Options beside the `hoodie.properties` of a real table.

use super::*;
use crate::java::properties;

fn beside(table: &str, short: &str) -> Result<Table, SetupError> {
    let file = data("tables").join(table).join("hoodie.properties");
    let table = properties::parse(&std::fs::read_to_string(file).unwrap()).unwrap();
    Table::new(
        &HudiSettings {
            table: Some(table.into_iter().collect()),
            ..settings(short)
        },
        NOW_MS,
    )
}

#[test]
fn the_table_fills_in_what_the_options_leave_out() {
    let filled = beside("1.1.1/timestamp-string", "").unwrap();
    let stated =
        format!("{STRINGS}; path=event_time; in=yyyy-MM-dd'T'HH:mm:ss.SSSSSSZ; out=yyyy-MM-dd");
    assert_eq!(
        filled.canonical_settings(),
        table_of(&stated).canonical_settings()
    );
}

#[test]
fn a_contradiction_is_a_conflict_on_that_setting_alone() {
    for (table, short, setting, stored) in [
        (
            "1.1.1/simple",
            "key=city; hive=FALSE",
            names::KEY_FIELDS,
            "id",
        ),
        ("1.1.1/simple", "key=id,city", names::KEY_FIELDS, "id"),
        ("1.1.1/simple", "hive=true", names::HIVE_STYLE, "false"),
        (
            "1.1.1/simple",
            "generator=COMPLEX",
            names::CLASS,
            "org.apache.hudi.keygen.SimpleKeyGenerator",
        ),
        ("1.1.1/simple", "version=1.0.2", "hoodie.table.version", "9"),
        (
            "1.1.1/timestamp",
            "out.tz=Asia/Tokyo",
            names::OUTPUT_ZONE,
            "UTC",
        ),
        (
            "1.1.1/timestamp",
            "hoodie.deltastreamer.keygen.timebased.timestamp.type=UNIX_TIMESTAMP",
            names::TIMESTAMP_TYPE,
            "EPOCHMILLISECONDS",
        ),
        (
            "1.1.1/nonpartitioned",
            "path=country",
            names::PATH_FIELDS,
            "(none)",
        ),
    ] {
        let Err(SetupError::Conflict(differences)) = beside(table, short) else {
            panic!("no conflict: {short}")
        };
        let found: Vec<_> = differences
            .iter()
            .map(|row| (row.setting.as_str(), row.stored.as_str()))
            .collect();
        assert_eq!(found, [(setting, stored)], "{short}");
    }
}

#[test]
fn another_spelling_is_no_conflict() {
    assert!(
        beside(
            "1.1.1/simple",
            "class=org.apache.hudi.keygen.SimpleAvroKeyGenerator; hive=False"
        )
        .is_ok()
    );
    assert!(beside("1.1.1/timestamp", "out.tz=GMT").is_ok());
}

#[test]
fn what_the_file_does_not_record_is_named_as_unconfirmed() {
    let unconfirmed = |table, short| beside(table, short).unwrap().unconfirmed_by_table();
    let custom = unconfirmed(
        "1.0.2/custom",
        "type=EPOCHMILLISECONDS; out=yyyy; index=BUCKET",
    );
    for name in [
        names::TIMESTAMP_TYPE,
        names::OUTPUT_FORMAT,
        names::OUTPUT_ZONE,
        names::BUCKET_COUNT,
    ] {
        assert!(custom.contains(&name.into()), "{name}");
    }
    assert_eq!(
        unconfirmed("1.1.1/timestamp", ""),
        [names::LOGICAL_TIMESTAMPS, names::INDEX_TYPE, "hudi.version"]
    );
    assert!(
        unconfirmed("1.0.2/complex-one-key", "")
            .iter()
            .any(|name| name.starts_with("record key form"))
    );
}

#[test]
fn a_record_index_in_the_table_is_a_hint_at_a_global_index() {
    assert_mentions(
        &beside("1.1.1/record-index", "").unwrap().warnings()[0],
        "global index",
    );
}

#[test]
fn a_version_6_table_lacks_the_types_of_custom_fields() {
    let table = options(
        "hoodie.table.version=6; hoodie.table.recordkey.fields=id; hoodie.table.partition.fields=country; \
         hoodie.table.keygenerator.class=org.apache.hudi.keygen.CustomKeyGenerator",
    );
    let beside = |short| {
        Table::new(
            &HudiSettings {
                table: Some(table.clone()),
                ..settings(short)
            },
            NOW_MS,
        )
    };
    assert!(beside("path=country:SIMPLE").is_ok());
    assert!(matches!(
        beside("path=city:SIMPLE"),
        Err(SetupError::Conflict(_))
    ));
    assert!(
        matches!(beside(""), Err(SetupError::Invalid(cause)) if cause.contains("country:SIMPLE"))
    );
}
