//! Replays JSON that the converter in Hudi's released jars has answered.
#![expect(clippy::disallowed_methods, reason = "the vectors are files")]

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use super::SOURCE;
use super::rig::{NOW, json_input};
use crate::enrich::{Enricher, Reason, Rules, UnsafePaths};
use crate::hudi::{HudiSettings, Writer};

#[derive(Deserialize)]
struct Case {
    version: String,
    options: BTreeMap<String, String>,
    schema: serde_json::Value,
    json: Vec<String>,
    expect: Vec<Answer>,
}

#[derive(Debug, Deserialize)]
struct Answer {
    /// Both are absent where Hudi throws.
    record_key: Option<String>,
    partition_path: Option<String>,
    /// Hudi gives the keys, and then cannot write the record.
    #[serde(default)]
    other_column_fails: bool,
}

/// Returns how many records got keys.
fn replay(path: &Path) -> usize {
    let mut keyed = 0;
    let mut refused = 0;
    let mut disagreements = Vec::new();
    for line in std::fs::read_to_string(path).unwrap().lines() {
        let case: Case = serde_json::from_str(line).unwrap();
        let hudi = HudiSettings {
            version: case.version,
            writer: Writer::Streamer,
            options: case.options,
            ..Default::default()
        };
        let mut settings = json_input(Some(&case.schema.to_string()));
        settings.policy.unsafe_paths = UnsafePaths::Allow;
        let mut enricher = Enricher::new(Rules::new(&hudi, settings, NOW).unwrap());
        for (text, answer) in case.json.iter().zip(&case.expect) {
            let verdict = enricher.process_text(text.as_bytes(), SOURCE, NOW);
            let expected = answer
                .record_key
                .as_ref()
                .zip(answer.partition_path.as_ref());
            let agrees = match verdict.hudi_answer().unwrap() {
                Ok(keys) => {
                    keyed += 1;
                    expected == Some((&keys.record_key, &keys.partition_path))
                        && !(answer.other_column_fails && verdict.rejection().is_none())
                }
                // The listed departures.
                Err(rejection)
                    if expected.is_some() && rejection.reason == Reason::UnsupportedType =>
                {
                    refused += 1;
                    true
                }
                Err(_) => expected.is_none() || answer.other_column_fails,
            };
            if !agrees {
                let own = verdict
                    .hudi_answer()
                    .unwrap()
                    .map(|keys| [&keys.record_key, &keys.partition_path])
                    .map_err(|why| &why.message);
                disagreements.push(format!(
                    "{} {text}\n  {}\n  Hudi {answer:?}\n  lakekey {own:?}",
                    hudi.version, case.schema
                ));
            }
        }
    }
    println!(
        "{keyed} records with keys, {refused} refused as unsupported, {} disagreements",
        disagreements.len()
    );
    assert!(
        disagreements.is_empty(),
        "{}",
        disagreements[..disagreements.len().min(12)].join("\n")
    );
    keyed
}

#[test]
fn the_recorded_answers_agree() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/hudi/data/json.jsonl");
    assert!(replay(&path) > 300);
}

#[test]
#[ignore = "run by tools/dev differential --writer json"]
fn a_file_of_answered_cases_agrees() {
    assert!(replay(Path::new(&std::env::var("LAKEKEY_VECTORS").unwrap())) > 0);
}
