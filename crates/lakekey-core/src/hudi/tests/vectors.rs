//! Replays cases that the released jars answered. tests/hudi/data/README.md has the format.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::path::Path;

use base64::Engine;
use serde::Deserialize;

use super::{NOW_MS, data, generate};
use crate::avro::Plan;
use crate::avro::files::DataFile;
use crate::enrich::{self, Enricher, OnBad, Reason, Rules, UnsafePaths};
use crate::hudi::options::release::RELEASES;
use crate::hudi::{HudiSettings, KeyError, KeyErrorKind, Table, Writer};
use crate::table::{Keys, Origin};

#[derive(Deserialize)]
struct Case {
    name: String,
    version: String,
    #[serde(default)]
    writer: Writer,
    jvm_timezone: String,
    now_ms: Option<i64>,
    options: BTreeMap<String, String>,
    avro: String,
    #[serde(default)]
    tags: Vec<String>,
    /// Absent where Hudi refuses the options.
    expect: Option<Vec<Answer>>,
}

#[derive(Debug, Deserialize, PartialEq)]
#[serde(untagged)]
pub(super) enum Answer {
    Keys {
        record_key: String,
        partition_path: String,
        bucket: Option<u32>,
        /// Spark gave this answer only without a column that is in neither the key nor the path.
        #[serde(default)]
        other_column_fails: bool,
    },
    Error {
        error: String,
    },
}

fn records(case: &Case) -> DataFile {
    let container = base64::engine::general_purpose::STANDARD
        .decode(&case.avro)
        .unwrap();
    DataFile::new(Box::new(Cursor::new(container)), None).unwrap()
}

/// Whether the enricher rejects this record because of a column on which Spark fails.
fn is_rejected(settings: &HudiSettings, case: &Case, number: usize) -> bool {
    let mut lenient = enrich::EnrichSettings::default();
    lenient.policy.on_bad = OnBad::Forward;
    lenient.policy.unsafe_paths = UnsafePaths::Allow;
    let now_ms = case.now_ms.unwrap_or(NOW_MS);
    let mut enricher = Enricher::new(Rules::new(settings, lenient, now_ms).unwrap());
    let mut file = records(case);
    for _ in 0..number {
        file.next_record().unwrap();
    }
    let record = file.next_record().unwrap().unwrap();
    let origin = Origin {
        topic: "t",
        partition: 0,
        offset: 0,
    };
    let verdict = enricher.process_datum(
        record.schema.unwrap(),
        record.datum.unwrap(),
        origin,
        now_ms,
    );
    let reason = verdict.rejection().map(|rejection| rejection.reason);
    matches!(
        reason,
        Some(Reason::BadValue | Reason::BadSchema | Reason::TooLong)
    )
}

/// Each record of a case as text, with lakekey's answer.
fn results(table: &Table, case: &Case) -> Vec<(String, Result<Keys, KeyError>)> {
    let mut file = records(case);
    let paths: Vec<_> = table
        .fields()
        .iter()
        .map(|field| field.steps.clone())
        .collect();
    let mut plan = None;
    let mut results = Vec::new();
    while let Some(record) = file.next_record().unwrap() {
        let plan = plan.get_or_insert_with(|| Plan::compile(record.schema.unwrap(), &paths));
        let datum = record.datum.unwrap();
        results.push((
            datum.escape_ascii().to_string(),
            generate(table, plan, datum),
        ));
    }
    results
}

#[derive(Default)]
struct ReplayCounts {
    cases: usize,
    refused: usize,
    keyed: usize,
    other_column_failures: usize,
    rejected: usize,
    disagreements: Vec<String>,
}

impl ReplayCounts {
    fn of_file(path: &Path) -> Self {
        let mut counts = Self::default();
        for line in std::fs::read_to_string(path).unwrap().lines() {
            let case: Case = serde_json::from_str(line).unwrap();
            let everywhere = case.tags.iter().any(|tag| tag == "all-releases");
            for release in RELEASES
                .iter()
                .filter(|release| everywhere || release.name == case.version)
            {
                counts.cases += 1;
                if let Err(how) = counts.replay(&case, release.name) {
                    let Case {
                        name,
                        jvm_timezone,
                        options,
                        ..
                    } = &case;
                    let setup =
                        format!("Hudi {}, JVM in {jvm_timezone}, {options:?}", release.name);
                    counts
                        .disagreements
                        .push(format!("{name}: {how}\n    {setup}"));
                }
            }
        }
        counts
    }

    fn replay(&mut self, case: &Case, version: &str) -> Result<(), String> {
        let settings = HudiSettings {
            version: version.into(),
            writer: case.writer,
            jvm_timezone: Some(case.jvm_timezone.clone()),
            options: case.options.clone(),
            ..HudiSettings::default()
        };
        let departs = case.tags.iter().any(|tag| tag == "lakekey-refuses");
        let expected = case.expect.as_deref().filter(|_| !departs);
        let table = Table::new(&settings, case.now_ms.unwrap_or(NOW_MS));
        let (table, expected) = match (table, expected) {
            (Ok(table), Some(expected)) => (table, expected),
            // Flink refuses a table by the types of its columns, which lakekey meets in the records.
            (Ok(table), None) if case.writer == Writer::Flink => {
                let mut results = results(&table, case).into_iter();
                if let Some((datum, ours)) = results.find(|(_, ours)| ours.is_ok()) {
                    return Err(format!("Flink refuses the table, but {datum} has {ours:?}"));
                }
                self.refused += 1;
                return Ok(());
            }
            (Ok(_), None) => return Err("lakekey should refuse the options".into()),
            // Hudi finds some bad options only by throwing on each record.
            (Err(error), Some(expected))
                if expected
                    .iter()
                    .any(|answer| matches!(answer, Answer::Keys { .. })) =>
            {
                return Err(format!("only lakekey refuses the options: {error:?}"));
            }
            (Err(_), _) => {
                self.refused += 1;
                return Ok(());
            }
        };

        let results = results(&table, case);
        assert_eq!(results.len(), expected.len(), "each record has one answer");
        for (number, ((datum, ours), expected)) in results.into_iter().zip(expected).enumerate() {
            match (ours, expected) {
                (
                    Ok(keys),
                    Answer::Keys {
                        record_key,
                        partition_path,
                        bucket,
                        other_column_fails,
                    },
                ) if (&keys.record_key, &keys.partition_path, &keys.bucket)
                    == (record_key, partition_path, bucket) =>
                {
                    if *other_column_fails && !is_rejected(&settings, case, number) {
                        return Err(format!(
                            "Spark fails on record {number}, {datum}, and lakekey delivers it"
                        ));
                    }
                    self.keyed += 1;
                    self.other_column_failures += usize::from(*other_column_fails);
                }
                (Err(ours), Answer::Error { error })
                    if (error == "hang") == (ours.kind == KeyErrorKind::BucketScan) =>
                {
                    self.rejected += 1;
                }
                (ours, _) => {
                    return Err(format!(
                        "record {number}, {datum}\n    Hudi: {expected:?}\n    lakekey: {ours:?}"
                    ));
                }
            }
        }
        Ok(())
    }

    #[track_caller]
    fn assert_agreement(&self) {
        let Self {
            cases,
            refused,
            keyed,
            other_column_failures,
            rejected,
            disagreements,
        } = self;
        println!(
            "{cases} cases ({refused} refused by both); {keyed} records with the same key, path and \
             bucket; {rejected} rejected by both; {} cases disagree",
            disagreements.len()
        );
        if *other_column_failures > 0 {
            println!(
                "Spark fails on another column in {other_column_failures} of those with the same key, and lakekey holds them back"
            );
        }
        assert!(
            disagreements.is_empty(),
            "\n{}",
            disagreements[..disagreements.len().min(12)].join("\n")
        );
        assert!(*keyed > 0, "no record was compared");
    }
}

#[test]
fn the_worked_examples_of_articles_give_hudis_keys() {
    ReplayCounts::of_file(&data("articles.jsonl")).assert_agreement();
}

#[test]
fn each_rule_gives_hudis_keys_in_each_release() {
    ReplayCounts::of_file(&data("coverage.jsonl")).assert_agreement();
}

#[test]
fn the_inputs_of_reported_failures_give_hudis_keys() {
    ReplayCounts::of_file(&data("field-reports.jsonl")).assert_agreement();
}

#[test]
fn recorded_random_cases_give_hudis_keys() {
    ReplayCounts::of_file(&data("random.jsonl")).assert_agreement();
}

#[test]
fn recorded_cases_give_the_keys_of_spark_and_flink() {
    for name in ["spark.jsonl", "flink.jsonl"] {
        ReplayCounts::of_file(&data(name)).assert_agreement();

        let cases = std::fs::read_to_string(data(name)).unwrap();
        let differs_unnamed = |line| {
            let mut case: Case = serde_json::from_str(line).unwrap();
            case.writer = Writer::Avro;
            ReplayCounts::default()
                .replay(&case, &case.version)
                .is_err()
        };
        assert!(cases.lines().any(differs_unnamed), "{name}");
    }
}

#[test]
fn the_replay_notices_the_rules_of_another_release() {
    let cases = std::fs::read_to_string(data("coverage.jsonl")).unwrap();
    let cases = cases
        .lines()
        .map(|line| serde_json::from_str::<Case>(line).unwrap());
    let oldest: Vec<_> = cases
        .filter(|case| case.version == RELEASES[0].name)
        .collect();
    for release in &RELEASES[1..] {
        let disagrees = |case| ReplayCounts::default().replay(case, release.name).is_err();
        assert!(oldest.iter().any(disagrees), "{}", release.name);
    }
}

#[test]
#[ignore = "needs Java: tools/dev differential runs it"]
fn a_file_of_answered_cases_agrees() {
    let path = std::env::var_os("LAKEKEY_VECTORS").expect("LAKEKEY_VECTORS names the file");
    ReplayCounts::of_file(path.as_ref()).assert_agreement();
}
