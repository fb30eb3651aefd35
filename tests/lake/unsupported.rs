//! Sound tables that lakekey cannot read, and the old ones that it can.

use super::*;

fn assert_unsupported(table: &Table, reason: &str) {
    let (report, has_passed) = table.audit();
    assert!(
        report["unsupported_files"].to_string().contains(reason),
        "{report}"
    );
    assert_eq!(report["findings"][0]["kind"], "unsupported_files");
    assert_eq!(named(&report, "damaged_files"), [""; 0]);
    assert_eq!((report["rows"].as_u64(), has_passed), (Some(0), false));
}

#[test]
fn a_base_file_of_another_format_is_unsupported() {
    for format in ["orc", "lance"] {
        let table = Table::copy_of("0.15.0-long-ordering");
        let base = &table.files(".parquet")[0];
        let renamed = base.replace("parquet", format);
        fs::rename(table.path(base), table.path(&renamed)).unwrap();
        for commit in fs::read_dir(table.path(".hoodie")).unwrap() {
            let commit = commit.unwrap().path();
            if let Ok(text) = fs::read_to_string(&commit) {
                fs::write(commit, text.replace(base, &renamed)).unwrap();
            }
        }
        assert_unsupported(&table, format);
    }
}

#[test]
fn a_newer_table_version_is_unsupported() {
    let table = Table::copy_of("1.1.1-long-ordering");
    table.edit_properties(|text| text.replace("table.version=9", "table.version=10"));
    assert_unsupported(&table, "table version 10");
}

#[test]
fn log_files_that_the_owners_class_merges_are_unsupported() {
    let table = Table::copy_of("0.15.0-long-ordering");
    table.edit_properties(|text| text.replace("DefaultHoodieRecordPayload", "SumPayload"));
    assert_unsupported(&table, "SumPayload");
}

#[test]
fn an_older_table_version_is_read() {
    let table = Table::copy_of("0.15.0-long-ordering");
    let (whole, _) = table.audit();
    table.edit_properties(|text| text.replace("table.version=6", "table.version=3"));
    let (report, has_passed) = table.audit();
    assert_eq!((&report["rows"], has_passed), (&whole["rows"], true));
}
