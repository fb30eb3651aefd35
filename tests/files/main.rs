//! `lakekey keys` and `lakekey audit`, run as a user runs them.

mod audit;
mod change_feeds;
mod deletes;
mod json;
mod keys;
mod ordering;
mod reader_schema;
mod storable;
mod tables;
mod topics;
mod writer_config;
mod writers;

use std::process::{Command, Output};

use serde_json::{Value, json};

const ORDER: &str = r#"{"type":"record","name":"Order","fields":[
    {"name":"id","type":["null","string"]},
    {"name":"shop","type":["null","string"]},
    {"name":"country","type":["null","string"]},
    {"name":"ts","type":["null","long"]}]}"#;

/// 2026-03-01 00:00 UTC.
const MARCH: i64 = 1_772_323_200_000;

const BY_COUNTRY: &str = r#"
"hoodie.datasource.write.recordkey.field" = "id"
"hoodie.datasource.write.partitionpath.field" = "country"
"#;

const BY_DAY: &str = r#"
"hoodie.datasource.write.recordkey.field" = "id"
"hoodie.datasource.write.partitionpath.field" = "ts"
"hoodie.datasource.write.keygenerator.class" = "org.apache.hudi.keygen.TimestampBasedKeyGenerator"
"hoodie.keygen.timebased.timestamp.type" = "EPOCHMILLISECONDS"
"hoodie.keygen.timebased.output.dateformat" = "yyyy/MM/dd"
"hoodie.keygen.timebased.timezone" = "UTC"
"#;

const GLOBAL: &str = "\"hoodie.index.type\" = \"GLOBAL_SIMPLE\"\n";

/// A folder with `lakekey.toml`, `orders.avsc` and `orders.jsonl`.
struct Folder(tempfile::TempDir);

impl Folder {
    /// `options` is appended after `[hudi.options]`, and may open further TOML tables.
    fn new(options: &str, records: impl IntoIterator<Item = Value>) -> Self {
        Self::of_release("1.2.1", options, records)
    }

    fn of_release(release: &str, options: &str, records: impl IntoIterator<Item = Value>) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write(
            "lakekey.toml",
            format!(
                "[hudi]\nversion = \"{release}\"\njvm_timezone = \"UTC\"\n[hudi.options]\n{options}"
            ),
        );
        folder.write("orders.avsc", ORDER);
        folder.write(
            "orders.jsonl",
            records
                .into_iter()
                .map(|record| record.to_string() + "\n")
                .collect::<String>(),
        );
        folder
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), content).unwrap();
    }

    /// Adds a column to [`ORDER`], wherever the schema has it.
    fn with_column(self, name: &str, kind: &Value) -> Self {
        let schema = std::fs::read_to_string(self.0.path().join("orders.avsc")).unwrap();
        let first = r#"{"name":"id""#;
        let column = json!({"name": name, "type": kind});
        self.write(
            "orders.avsc",
            schema.replacen(first, &format!("{column},{first}"), 1),
        );
        self
    }

    fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lakekey"));
        command
            .current_dir(&self.0)
            .args(words.split_whitespace())
            .args(["-c", "lakekey.toml"]);
        command.env_remove("CLICOLOR_FORCE");
        command
    }

    /// Runs a command, expects its exit code, and returns its standard output and error.
    #[track_caller]
    fn run(&self, words: &str, code: i32) -> (String, String) {
        let Output {
            status,
            stdout,
            stderr,
        } = self.command(words).output().unwrap();
        let stdout = String::from_utf8(stdout).unwrap();
        let stderr = String::from_utf8(stderr).unwrap();
        assert_eq!(status.code(), Some(code), "{stdout}{stderr}");
        (stdout, stderr)
    }

    /// Like [`Self::run`], with the folder's JSON records as input.
    #[track_caller]
    fn run_on_orders(&self, words: &str, code: i32) -> (String, String) {
        self.run(&format!("{words} --schema orders.avsc orders.jsonl"), code)
    }
}

/// Debezium events around [`ORDER`]: an insert, its delete, and a truncate.
fn change_events() -> Folder {
    let row = json!({ "id": "7", "country": "IN" });
    let events = [
        json!({ "op": "c", "after": row }),
        json!({ "op": "d", "before": row }),
        json!({ "op": "t" }),
    ];
    let folder = Folder::new(
        &format!("{BY_COUNTRY}[input]\nunwrap = \"debezium\""),
        events,
    );
    let envelope = format!(
        r#"{{"type":"record","name":"Envelope","namespace":"db-1.public","fields":[
            {{"name":"before","type":["null",{ORDER}]}},{{"name":"after","type":["null","Order"]}},
            {{"name":"op","type":"string"}}]}}"#
    );
    folder.write("orders.avsc", envelope);
    folder
}

fn change_event(options: &str, event: Value) -> Folder {
    let folder = change_events();
    let config = "[input]\nunwrap = 'debezium'\n[hudi]\nversion = '1.1.1'\n[hudi.options]";
    folder.write("lakekey.toml", format!("{config}\n{options}"));
    folder.write("orders.jsonl", event.to_string());
    folder
}

fn audit(folder: &Folder) -> Value {
    serde_json::from_str(&folder.run_on_orders("audit --json", 0).0).unwrap()
}

/// The reason for which the folder's one record is held back.
fn reason(folder: &Folder) -> Option<String> {
    let report = audit(folder);
    assert_eq!(report["records"], 1);
    report["rejections"]
        .as_object()
        .unwrap()
        .keys()
        .next()
        .cloned()
}

#[track_caller]
fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
