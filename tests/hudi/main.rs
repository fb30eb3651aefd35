//! The programs against tables that Spark and Hudi wrote, and with a generator of one's own.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::{Value, json};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Runs `keys` with the given `[hudi]` table, on JSON records.
fn keys(program: &Path, hudi: &str, schema: &Path, records: &Path) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let config = folder.path().join("lakekey.toml");
    fs::write(&config, format!("[hudi]\n{hudi}")).unwrap();
    let mut command = Command::new(program);
    command
        .arg("keys")
        .arg("-c")
        .arg(config)
        .arg("--schema")
        .args([schema, records]);
    // Neither may have any effect.
    command
        .env("TZ", "Pacific/Kiritimati")
        .env("LC_ALL", "tr_TR.UTF-8")
        .output()
        .unwrap()
}

fn keys_of_rows(hudi: &str) -> Output {
    let tables = Path::new(ROOT).join("tests/hudi/data/tables");
    keys(
        env!("CARGO_BIN_EXE_lakekey").as_ref(),
        hudi,
        &tables.join("rows.avsc"),
        &tables.join("rows.jsonl"),
    )
}

fn json_lines(bytes: &[u8]) -> Vec<Value> {
    serde_json::Deserializer::from_slice(bytes)
        .into_iter()
        .map(Result::unwrap)
        .collect()
}

fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

#[test]
fn every_real_table_gives_the_keys_stored_in_it() {
    let mut tables = 0;
    for release in ["1.0.2", "1.1.1"] {
        for entry in
            fs::read_dir(Path::new(ROOT).join("tests/hudi/data/tables").join(release)).unwrap()
        {
            let table = entry.unwrap().path();
            let stored = json_lines(&fs::read(table.join("keys.jsonl")).unwrap());
            let from_table = format!("table = {table:?}");
            let from_writer = format!("properties = [{:?}]", table.join("writer.properties"));
            let mut sources = vec![format!("{from_table}\n{from_writer}"), from_writer];
            // A table records neither its buckets nor the Custom generator's time settings.
            if !table.ends_with("custom") && !table.ends_with("bucket-index") {
                sources.push(from_table);
            }
            for source in sources {
                let output = keys_of_rows(&format!("version = {release:?}\n{source}"));
                assert_eq!(
                    json_lines(&output.stdout),
                    stored,
                    "{source}\n{}",
                    stderr(&output)
                );
            }
            tables += 1;
        }
    }
    assert_eq!(tables, 20);
}

#[test]
fn options_that_contradict_the_table_exit_with_a_conflict() {
    let output = keys_of_rows(&format!(
        "version = '1.1.1'\ntable = '{ROOT}/tests/hudi/data/tables/1.1.1/simple'\n\
         options.'hoodie.datasource.write.partitionpath.field' = 'city'"
    ));
    assert_eq!(output.status.code(), Some(3));
    assert!(
        ["Config conflict", "country", "city"]
            .iter()
            .all(|word| stderr(&output).contains(word))
    );
}

#[test]
fn the_example_generator_runs_the_whole_program() {
    // `cargo test --test hudi` alone does not build examples.
    let mut cargo = Command::new(env!("CARGO"));
    // Some build scripts watch the variables that Cargo sets for a test, and would run again.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&name);
        }
    }
    let build = cargo
        .args([
            "build",
            "--quiet",
            "--example",
            "custom_generator",
            "--message-format",
            "json",
        ])
        .current_dir(ROOT)
        .output()
        .unwrap();
    let messages = json_lines(&build.stdout);
    let example = messages
        .iter()
        .find_map(|message| message["executable"].as_str());
    let example = Path::new(example.unwrap_or_else(|| panic!("{}", stderr(&build))));

    let folder = tempfile::tempdir().unwrap();
    let [schema, records] = ["order.avsc", "orders.jsonl"].map(|name| folder.path().join(name));
    let customer =
        json!({"type": "record", "name": "Customer", "fields": [{"name": "id", "type": "long"}]});
    let fields =
        json!([{"name": "id", "type": ["null", "int"]}, {"name": "customer", "type": customer}]);
    fs::write(
        &schema,
        json!({"type": "record", "name": "Order", "fields": fields}).to_string(),
    )
    .unwrap();
    let orders = [
        json!({"id": 7, "customer": {"id": 21}}),
        json!({"id": null, "customer": {"id": 1}}),
    ];
    fs::write(&records, format!("{}\n{}\n", orders[0], orders[1])).unwrap();
    let hudi = "version = '1.2.1'\n[hudi.options]\n\
                'hoodie.datasource.write.keygenerator.class' = 'com.example.ShardedKeyGenerator'\n";

    let output = keys(
        example,
        &format!("{hudi}'example.shards' = '16'"),
        &schema,
        &records,
    );
    let expected = [
        json!({"record_key": "order-7", "partition_path": "shard=05"}),
        json!({"error": "missing_key", "message": "the order has no id"}),
    ];
    assert_eq!(json_lines(&output.stdout), expected, "{}", stderr(&output));

    for (program, cause) in [
        (example, "example.shards"),
        (
            env!("CARGO_BIN_EXE_lakekey").as_ref(),
            "docs/how-to/custom-generator.md",
        ),
    ] {
        let output = keys(program, hudi, &schema, &records);
        assert_eq!(output.status.code(), Some(2));
        assert!(stderr(&output).contains(cause), "{}", stderr(&output));
    }
}
