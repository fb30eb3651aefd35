use std::collections::BTreeSet;
use std::path::Path;

use lakekey_core::hudi::{Extensions, KeyGenerator, Record};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::claims::{Claim, ClaimLog};
use super::setting::SettingValues;
use super::*;
use crate::config::ConfigFile;
use crate::error::Error;

/// A generator of the user's own, whose entry happens to hold a phrase of format 1.
struct Salted;

impl KeyGenerator for Salted {
    fn key_fields(&self) -> Vec<String> {
        vec!["id".into()]
    }

    fn partition_fields(&self) -> Vec<String> {
        vec!["country".into()]
    }

    fn record_key(&self, record: &Record<'_>, out: &mut String) -> Result<(), String> {
        record.push_text("id", out).map(drop)
    }

    fn partition_path(&self, record: &Record<'_>, out: &mut String) -> Result<(), String> {
        record.push_text("country", out).map(drop)
    }

    fn meaning(&self) -> SettingValues {
        [("kind of salt".into(), "each value's own".into())].into()
    }
}

/// A record of format 1, with the configuration that it was written for.
#[derive(Deserialize)]
struct Fixture {
    config: String,
    record: Box<RawValue>,
}

impl Fixture {
    fn all() -> Vec<Self> {
        let lines = include_str!("../../tests/fixtures/contracts-1.jsonl").lines();
        lines
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    fn stored(&self) -> Contract {
        read_back(self.record.get())
    }

    fn terms(&self) -> Terms {
        let file = ConfigFile::parse(&self.config, Path::new("")).unwrap();
        let mut table = file.table().clone();
        table.hudi.extensions = Extensions::new().key_generator("my.Salted", |_| Ok(Salted));
        let stored = self.stored();
        Terms::new(
            &table.rules().unwrap(),
            &stored.template.unwrap_or(stored.topic),
        )
    }

    /// What this release would store for the same configuration.
    fn wanted(&self) -> Contract {
        let stored = self.stored();
        self.terms().contract(&stored.topic, stored.partitions)
    }
}

fn log_of(records: &[&str]) -> ClaimLog {
    let mut contracts = ClaimLog::default();
    for record in records {
        let key = serde_json::from_str::<Contract>(record)
            .unwrap()
            .entry()
            .key;
        contracts.enter(key.as_bytes(), Some(record.as_bytes()));
    }
    contracts
}

fn read_back(record: &str) -> Contract {
    log_of(&[record]).readable().next().unwrap()
}

#[test]
fn a_record_of_format_1_equals_the_contract_of_its_own_configuration() {
    for fixture in Fixture::all() {
        let stored = fixture.stored();
        let wanted = fixture.wanted();
        assert_eq!((stored.format, wanted.format), (1, 2));
        assert_eq!(stored.template, wanted.template);
        assert_eq!(stored.changes(&wanted), [], "{}", fixture.config);
        assert_eq!(wanted.changes(&stored), [], "{}", fixture.config);
        // `contract show` prints a record as it is stored.
        assert_eq!(
            serde_json::to_string(&stored).unwrap(),
            fixture.record.get()
        );
    }
}

/// Format 1 stored the same words that a conflict shows, so its own text gives the expected rows.
#[test]
fn a_record_of_format_1_conflicts_with_any_other_configuration_in_the_same_words() {
    let fixtures = Fixture::all();
    let contracts: Vec<_> = fixtures.iter().map(|f| (f.stored(), f.wanted())).collect();
    for (stored, _) in &contracts {
        for (other, wanted) in &contracts {
            let before = &stored.settings;
            let after = &other.settings;
            let value =
                |of: &SettingValues, name| of.get(name).map_or("(default)".into(), String::clone);
            let expected: BTreeSet<_> = before
                .keys()
                .chain(after.keys())
                .filter(|name| before.get(*name) != after.get(*name))
                .map(|name| [name.clone(), value(before, name), value(after, name)])
                .collect();
            let rows: BTreeSet<_> = stored.changes(wanted).iter().map(Change::row).collect();
            assert_eq!(rows, expected);
            assert_eq!(stored.admit(wanted).is_ok(), expected.is_empty());
        }
    }
}

#[test]
fn format_2_stores_identifiers_and_reads_back() {
    for fixture in Fixture::all() {
        let wanted = fixture.wanted();
        assert_eq!(read_back(&serde_json::to_string(&wanted).unwrap()), wanted);
        let is_users_text =
            |name: &str| name.starts_with("generator.") || name.ends_with("dateformat");
        let mut ours = wanted
            .settings
            .iter()
            .filter(|(name, _)| !is_users_text(name));
        let phrase = ours.find(|(name, value)| name.contains(' ') || value.contains(' '));
        assert_eq!(phrase, None);
    }
}

#[test]
fn a_replacement_in_format_2_wins_over_format_1_and_a_rival_does_not() {
    let fixtures = Fixture::all();
    let mut rival = fixtures[1].wanted();
    let winner = |rival: &Contract| {
        let records = [
            fixtures[0].record.get(),
            &serde_json::to_string(rival).unwrap(),
        ];
        log_of(&records).get::<Contract>("out").unwrap().unwrap()
    };
    assert_eq!(winner(&rival), fixtures[0].stored());
    rival.revision += 1;
    assert_eq!(winner(&rival), rival);
}

#[test]
fn added_partitions_are_admitted_and_lost_ones_are_not() {
    let fixture = &Fixture::all()[0];
    let admit = |count| {
        fixture
            .stored()
            .admit(&fixture.terms().contract("out", Some(count)))
    };
    assert_eq!(admit(16), Ok(()));
    assert!(matches!(admit(8), Err(Error::Conflict(text)) if text.contains("partitions")));
}

#[test]
fn a_template_names_only_the_topics_that_it_made() {
    let fixtures = Fixture::all();
    let contracts = log_of(&fixtures.iter().map(|f| f.record.get()).collect::<Vec<_>>());
    let templated = fixtures
        .iter()
        .find(|f| f.stored().template.is_some())
        .unwrap();
    assert_eq!(templated.terms().named(&contracts), [templated.stored()]);
    assert_eq!(fixtures[0].terms().named(&contracts), []);
}

#[test]
fn a_conflict_that_a_correction_causes_gives_the_command_that_accepts_it() {
    let lines = include_str!("../../tests/fixtures/contracts-1-corrected.jsonl").lines();
    for (line, cause) in lines.zip(["whose own key is `id:1`", "hoodie.index.class"]) {
        let fixture: Fixture = serde_json::from_str(line).unwrap();
        let conflict = fixture
            .stored()
            .admit(&fixture.wanted())
            .unwrap_err()
            .to_string();
        assert!(conflict.contains(cause) && conflict.ends_with("contract replace -c FILE --yes"));
    }
}
