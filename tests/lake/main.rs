//! `audit --table` on copies of merge-on-read tables that Spark wrote, whole and damaged.

mod damage;
mod unsupported;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

/// In KiB. It counts what the process reserves, and not only what it touches.
const MEMORY_CAP: u32 = 512 << 10;
/// In seconds of CPU time.
const TIME_CAP: u32 = 20;

/// A copy of a recorded table, with a configuration beside it.
struct Table(tempfile::TempDir);

impl Table {
    fn copy_of(name: &str) -> Self {
        let table = Self(tempfile::tempdir().unwrap());
        let recorded = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/lake/data");
        copy(&recorded.join(name), &table.path(""));
        let release = name.split('-').next().unwrap();
        let config =
            format!("[hudi]\nversion = '{release}'\njvm_timezone = 'UTC'\ntable = 'table'");
        fs::write(table.0.path().join("audit.toml"), config).unwrap();
        table
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("table").join(name)
    }

    /// The names of the files in the partition that contain `part`, sorted.
    fn files(&self, part: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path("IN")).unwrap();
        let names = entries.map(|entry| format!("IN/{}", entry.unwrap().file_name().display()));
        let mut names: Vec<_> = names.filter(|name| name.contains(part)).collect();
        names.sort();
        names
    }

    fn edit_properties(&self, edit: impl FnOnce(String) -> String) {
        let file = self.path(".hoodie/hoodie.properties");
        fs::write(&file, edit(fs::read_to_string(&file).unwrap())).unwrap();
    }

    /// The report of a strict audit, and whether it passed. A crash or a cap fails the test.
    fn audit(&self) -> (Value, bool) {
        let script = format!(
            "ulimit -d {MEMORY_CAP} -t {TIME_CAP}; exec \"$0\" audit -c audit.toml --table --json --strict"
        );
        let mut command = Command::new("bash");
        command.args(["-c", &script, env!("CARGO_BIN_EXE_lakekey")]);
        let output = command.current_dir(self.0.path()).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stderr);
        assert!(
            matches!(output.status.code(), Some(0 | 1)),
            "{}: {printed}",
            output.status
        );
        let report = serde_json::from_slice(&output.stdout).expect(&printed);
        (report, output.status.success())
    }
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

/// The names in one of the report's lists of files.
fn named<'a>(report: &'a Value, list: &str) -> Vec<&'a str> {
    let files = report[list].as_array().unwrap().iter();
    files.map(|each| each["file"].as_str().unwrap()).collect()
}

#[test]
fn a_table_of_log_files_alone_has_rows() {
    let table = Table::copy_of("1.1.1-log-files-only");
    let by_spark = fs::read_to_string(table.path("snapshot.jsonl")).unwrap();
    let (report, has_passed) = table.audit();
    assert_eq!(report["base_files"], 0);
    assert_eq!(report["rows"], by_spark.lines().count());
    assert!(has_passed);
}
