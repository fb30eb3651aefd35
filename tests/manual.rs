//! Checks that the manual's configurations load, its commands run, and its links resolve.

mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use regex::Regex;
use serde_json::json;

use support::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const BINARY: &str = env!("CARGO_BIN_EXE_lakekey");

fn pages() -> Vec<(PathBuf, String)> {
    let folders = [
        ".",
        "docs",
        "docs/concepts",
        "docs/how-to",
        "docs/reference",
        "examples",
    ];
    let files = folders
        .into_iter()
        .flat_map(|folder| fs::read_dir(Path::new(ROOT).join(folder)).unwrap());
    files
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// Returns the manual's code blocks in `language`. The tutorial's are tested in tests/stack.
fn blocks(language: &str) -> Vec<String> {
    let block = Regex::new(&format!("(?s)```{language}\n(.*?)```")).unwrap();
    let of_page = |text: &str| {
        block
            .captures_iter(text)
            .map(|found| found[1].to_owned())
            .collect::<Vec<_>>()
    };
    let pages = pages()
        .into_iter()
        .filter(|(path, _)| !path.ends_with("tutorial.md"));
    let blocks: Vec<_> = pages.flat_map(|(_, text)| of_page(&text)).collect();
    assert!(!blocks.is_empty());
    blocks
}

/// Each block is merged over the example configuration, and its Hudi options replace the example's.
#[test]
fn every_configuration_passes_the_offline_check() {
    let example: toml::Table = include_str!("../examples/orders.toml").parse().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("orders.toml");
    let schema = include_str!("../src/demo/order.avsc");
    fs::write(folder.path().join("orders.avsc"), schema).unwrap();
    for block in [vec![String::new()], blocks("toml")].concat() {
        let mut config = example.clone();
        if block.contains("[hudi.options]") || block.contains("properties =") {
            config["hudi"].as_table_mut().unwrap().remove("options");
        }
        merge(&mut config, block.parse().unwrap());
        fs::write(&path, config.to_string()).unwrap();
        let mut check = Command::new(BINARY);
        let output = check
            .args(["check", "--offline", "-c"])
            .arg(&path)
            .envs(["KAFKA_PASSWORD", "REGISTRY_PASSWORD", "CLIENT_SECRET"].map(|name| (name, "x")))
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{block}\n{}",
            String::from_utf8_lossy(&output.stdout)
        );
    }
}

#[test]
fn the_manual_stays_short_and_its_index_has_every_page() {
    let docs = Path::new(ROOT).join("docs");
    let mut words = 0;
    let index = fs::read_to_string(docs.join("README.md")).unwrap();
    for (path, text) in pages() {
        if let Some(name) = path.strip_prefix(&docs).ok().and_then(Path::to_str) {
            assert!(
                name == "README.md" || index.contains(&format!("({name})")),
                "{name}"
            );
            words += text
                .split("<!-- Generated")
                .next()
                .unwrap()
                .split_whitespace()
                .count();
        }
    }
    assert!(words < 16_000, "{words} words");
}

#[test]
fn every_relative_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    let anchor = |heading: &str| {
        let kept = heading
            .chars()
            .filter(|c| c.is_alphanumeric() || matches!(c, ' ' | '-' | '_'));
        kept.collect::<String>()
            .trim()
            .to_lowercase()
            .replace(' ', "-")
    };
    for (page, text) in pages() {
        for found in link.captures_iter(&text) {
            let target = if found[1].is_empty() {
                page.clone()
            } else {
                page.with_file_name(&found[1])
            };
            assert!(target.exists(), "{} links to {}", page.display(), &found[0]);
            if let Some(wanted) = found.get(2) {
                let text = fs::read_to_string(target).unwrap();
                let is_there = text
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == wanted.as_str());
                assert!(is_there, "{} links to {}", page.display(), &found[0]);
            }
        }
    }
}

/// A folder with the files that the manual's commands name, and a pipeline that has run once.
fn workplace(stage: &Stage) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    // A table with no commit yet.
    let table = folder.path().join("lake");
    let stored = format!("{ROOT}/tests/hudi/data/tables/1.1.1/custom/hoodie.properties");
    let stored = fs::read_to_string(stored)
        .unwrap()
        .replace("event_ms", "at");
    fs::create_dir_all(table.join(".hoodie")).unwrap();
    write(
        "lake/.hoodie/hoodie.properties",
        stored
            .replace("hoodie.table.ordering.fields=seq", "")
            .as_bytes(),
    );
    let config = fs::read(stage.config(&format!("hudi.table = {table:?}"))).unwrap();
    write("orders.toml", &config);
    fs::create_dir(folder.path().join("tables")).unwrap();
    write("tables/orders.toml", &config);
    fs::create_dir_all(folder.path().join("deploy/compose")).unwrap();
    write("deploy/compose/lakekey.toml", &config);
    stage.registry.accept(&stage.name("in-value"), 2);

    let record = json!({"note": "", "id": "1", "country": "IN", "at": MARCH_1});
    write("orders.avsc", ORDER.as_bytes());
    write("orders.jsonl", record.to_string().as_bytes());
    let schema = apache_avro::Schema::parse_str(ORDER).unwrap();
    let mut container = apache_avro::Writer::new(&schema, Vec::new()).unwrap();
    container
        .append_value(
            apache_avro::types::Value::try_from(record)
                .unwrap()
                .resolve(&schema)
                .unwrap(),
        )
        .unwrap();
    write("orders.avro", &container.into_inner().unwrap());

    stage
        .registry
        .set_latest(&stage.name("in-value"), ORDER_ID, ORDER);
    stage.produce(
        "in",
        &[order(1, "IN"), order_with(json!({"at": MARCH_1 / 1000}))],
    );
    stage.enrich("");
    folder
}

#[test]
#[ignore = "needs a Kafka broker"]
fn every_command_runs() {
    let stage = Stage::on_broker().with_topics();
    let folder = workplace(&stage);
    let path = format!(
        "{}:{}",
        Path::new(BINARY).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let is_ours = Regex::new(r"(^|\| )lakekey ").unwrap();
    let script = blocks("sh").concat();
    let lines = script
        .lines()
        .map(str::trim)
        .filter(|line| is_ours.is_match(line));
    let mut lines: Vec<_> = lines.collect();
    // An audit needs the file that `init` makes.
    lines.sort_by_key(|line| (!line.ends_with("> audit.toml"), *line));
    lines.dedup();
    assert!(lines.len() > 10);
    for line in lines {
        let line = line
            .replace("lakekey run ", "lakekey run --until-end ")
            .replace("s3://lake/orders", "lake")
            .replace("--topic orders", &format!("--topic {}", stage.name("in")))
            .replace(r"shop\..*", &stage.name("in"))
            .replace("kafka:9092", &stage.brokers)
            .replace("http://registry:8081 > orders.toml", &stage.registry.url);
        let mut shell = Command::new("sh");
        let output = shell
            .args(["-c", &line])
            .env("PATH", &path)
            .current_dir(&folder)
            .stdin(Stdio::null())
            .output()
            .unwrap();
        assert!(output.status.success(), "{line}\n{output:?}");
    }
}
