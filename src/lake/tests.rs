//! Reads merge-on-read tables that Spark wrote, and compares them with Spark's own snapshot.

use std::fs;
use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use lakekey_core::audit::table::report::Coverage;
use lakekey_core::hudi::HudiSettings;
use lakekey_core::table::stored::Rows;
use lakekey_core::value::Value;
use parking_lot::Mutex;
use serde_json::json;

use super::{Location, TableFiles, TableScan, option_files};

fn recorded_tables() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/lake/data");
    let entries = fs::read_dir(folder).unwrap().map(|e| e.unwrap().path());
    let mut tables: Vec<_> = entries.filter(|path| path.is_dir()).collect();
    tables.sort();
    tables
}

fn scan(folder: &Path, visit: impl Fn(u64, &Rows) + Copy + Send + Sync) -> Coverage {
    let base = Location::Local(folder.into());
    let name = folder.file_name().unwrap().to_str().unwrap();
    let settings = HudiSettings {
        version: name.split('-').next().unwrap().into(),
        table: Some(option_files::load_table(&base).unwrap().properties),
        ..HudiSettings::default()
    };
    let scan = TableScan {
        table: &TableFiles::open(&base, &settings).unwrap(),
        columns: &[vec!["step".into()], vec!["note".into()]],
        limit: None,
        progress: &ProgressBar::hidden(),
    };
    scan.run(|_| visit).unwrap()
}

/// The key, the path, `step` and `note` of each row, sorted.
fn snapshot(folder: &Path) -> (Vec<String>, Coverage) {
    let found = Mutex::new(Vec::new());
    let visit = |_, rows: &Rows| {
        let columns = [
            &rows.record_keys,
            &rows.partition_paths,
            &rows.fields[0],
            &rows.fields[1],
        ];
        for number in 0..rows.count() {
            let row = columns.map(|column| match column.get(number).value() {
                Some(Value::Int(number)) => json!(number),
                Some(Value::String(text)) => json!(String::from_utf8_lossy(text)),
                _ => json!(null),
            });
            found.lock().push(json!(row).to_string());
        }
    };
    let coverage = scan(folder, visit);
    let mut found = found.into_inner();
    found.sort();
    (found, coverage)
}

#[test]
fn the_rows_are_those_of_sparks_snapshot() {
    let tables = recorded_tables();
    assert!(tables.len() > 10);
    let mut wrong = Vec::new();
    for folder in tables {
        let lines = fs::read_to_string(folder.join("snapshot.jsonl")).unwrap();
        let compact = |line: &str| line.parse::<serde_json::Value>().unwrap().to_string();
        let mut expected: Vec<_> = lines.lines().map(compact).collect();
        expected.sort();
        let (mut found, coverage) = snapshot(&folder);
        if found != expected || !coverage.is_whole() {
            let all = found.clone();
            found.retain(|row| !expected.contains(row));
            expected.retain(|row| !all.contains(row));
            wrong.push(format!("{}: {found:?}, not {expected:?}", folder.display()));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_panic_of_the_visitor_is_not_taken_for_a_damaged_file() {
    let visit = |_, _: &Rows| panic!("a fault of our own");
    let outcome = std::panic::catch_unwind(|| scan(&recorded_tables()[0], visit));
    assert!(outcome.is_err());
}
