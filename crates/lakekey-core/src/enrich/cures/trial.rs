//! Tries guessed rules on rejected records, and writes those that work as TOML.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Serialize;

use super::guesses::Guesses;
use crate::enrich::content::Content;
use crate::enrich::enricher::Enricher;
use crate::enrich::json::reader::JsonReader;
use crate::enrich::mend_rule::{Mend, MendRule, Remedy};
use crate::enrich::rejection::Reason;
use crate::enrich::rules::Rules;
use crate::enrich::verdict::{OutputRow, Verdict};
use crate::json::Json;
use crate::table::Keys;
use crate::table::event_time::Unit;
use crate::text::grouped;

/// Records past this many bytes are not tried.
const MAX_BYTES: usize = 64 << 20;
const BYTES_BESIDE_VALUE: usize = 128;

/// Collects rejected records.
pub struct Cures {
    rules: Rules,
    now_ms: i64,
    records: Vec<Content>,
    bytes: usize,
    untried: u64,
    /// Over the delivered rows: how many more have an ordering number that is a plausible time in
    /// the path's unit than have one that is not.
    ordering_in_path_unit: i64,
}

/// The rules that would cure some of the records.
#[derive(Serialize)]
pub struct Cure {
    /// Tables for the configuration file. Each takes the place of any that has its name.
    pub toml: String,
    pub cured: u64,
    /// Records of a curable kind that there was no room for.
    pub untried: u64,
}

impl Cures {
    pub fn new(rules: &Rules, now_ms: i64) -> Self {
        Self {
            rules: rules.clone(),
            now_ms,
            records: Vec::new(),
            bytes: 0,
            untried: 0,
            ordering_in_path_unit: 0,
        }
    }

    /// Whether a rule could help a record that has this reason.
    pub fn may_help(reason: Reason) -> bool {
        matches!(
            reason,
            Reason::Timestamp(_)
                | Reason::NullOrdering
                | Reason::BadValue
                | Reason::IncompleteDelete
        )
    }

    /// Takes any record. `content` is called only if it is needed.
    pub fn note(&mut self, verdict: &Verdict<'_>, content: impl FnOnce() -> Option<Content>) {
        match (
            verdict.rejection(),
            verdict.forwarded().and_then(OutputRow::keys),
        ) {
            (Some(rejection), _) if Self::may_help(rejection.reason) => self.add(content),
            (_, Some(keys)) => self.note_delivered(keys),
            _ => {}
        }
    }

    /// Takes a record that was rejected.
    pub fn add(&mut self, content: impl FnOnce() -> Option<Content>) {
        if self.bytes > MAX_BYTES {
            self.untried += 1;
        } else if let Some(content) = content() {
            self.bytes += content.size() + BYTES_BESIDE_VALUE;
            self.records.push(content);
        }
    }

    /// Good rows show whether the ordering field shares the unit of the path's time.
    fn note_delivered(&mut self, keys: &Keys) {
        if let Some(number) = keys.ordering_number {
            let unit = self
                .rules
                .table()
                .time_input()
                .and_then(|input| input.unit());
            let ms = unit.unwrap_or(Unit::Milliseconds).to_ms(number);
            self.ordering_in_path_unit += if self.rules.settings().window(self.now_ms).contains(ms)
            {
                1
            } else {
                -1
            };
        }
    }

    /// `None` if no rule that could be guessed cures any record.
    pub fn finish(mut self) -> Option<Cure> {
        let mut enricher = Enricher::new(self.rules.clone());
        self.records.retain(|record| {
            record
                .verdict(&mut enricher, self.now_ms)
                .forwarded()
                .is_none()
        });
        let known = &self.rules.settings().mend;
        let (mut proposed, remarks): (Vec<_>, Vec<_>) = self
            .guess()
            .added_to(known, &self.rules)
            .into_iter()
            .unzip();
        self.drop_what_is_unused(&mut proposed)?;
        let in_use = Vec::from_iter(
            proposed
                .into_iter()
                .zip(remarks)
                .filter(|(rule, _)| rule.remedies().next().is_some()),
        );
        let (cured, uses) = self.run(in_use.iter().map(|(rule, _)| rule.clone()).collect())?;
        let mut toml = String::new();
        for (index, (rule, remark)) in in_use.iter().enumerate() {
            let count = |remedy| {
                uses.get(&Mend {
                    rule: index,
                    remedy,
                })
                .copied()
            };
            if !known.contains(rule) && rule.remedies().any(|remedy| count(remedy).is_some()) {
                write_table(&mut toml, rule, remark.as_deref(), count);
            }
        }
        (cured > 0).then_some(Cure {
            toml,
            cured,
            untried: self.untried,
        })
    }

    fn guess(&self) -> Guesses {
        let mut guesses = Guesses::default();
        let mut reader = JsonReader::default();
        let window = self.rules.settings().window(self.now_ms);
        for record in &self.records {
            let schema = match record {
                Content::Avro { schema, .. } => Some(schema.clone()),
                Content::Json(text) => self.rules.json().and_then(|rules| {
                    let opened = reader.open(rules, text).ok()?;
                    Some(reader.types(rules, &opened)?.schema.clone())
                }),
            };
            if let Some((schema, row)) = schema.zip(record.row()) {
                guesses.add(
                    &self.rules,
                    &schema,
                    &row,
                    window,
                    self.ordering_in_path_unit >= 0,
                );
            }
        }
        guesses
    }

    /// Takes out each guess that the others do as well without, such as the unit of a good value.
    fn drop_what_is_unused(&self, rules: &mut [MendRule]) -> Option<()> {
        let outcome = |rules: &[MendRule]| {
            let in_use = rules.iter().filter(|rule| rule.remedies().next().is_some());
            let (cured, uses) = self.run(in_use.cloned().collect())?;
            Some((cured, uses.values().sum::<u64>()))
        };
        let mut best = outcome(rules)?;
        for index in 0..rules.len() {
            let known = self
                .rules
                .settings()
                .mend
                .get(index)
                .cloned()
                .unwrap_or_default();
            let mut attempt = |remove: &dyn Fn(&mut MendRule)| {
                let before = rules[index].clone();
                remove(&mut rules[index]);
                match outcome(rules).filter(|without| *without >= best) {
                    Some(without) => best = without,
                    None => rules[index] = before,
                }
                rules[index].clone()
            };
            let rule = attempt(&|rule| rule.from.clone_from(&known.from));
            for unit in &rule.units[known.units.len()..] {
                attempt(&|rule| rule.units.retain(|other| other != unit));
            }
            for format in &rule.formats[known.formats.len()..] {
                attempt(&|rule| rule.formats.retain(|other| other != format));
            }
        }
        Some(())
    }

    /// How many records these rules cure, and in how many of those each was used.
    fn run(&self, rules: Vec<MendRule>) -> Option<(u64, BTreeMap<Mend, u64>)> {
        let mut enricher = Enricher::new(self.rules.with_mend_rules(rules, self.now_ms).ok()?);
        let mut cured = 0;
        let mut uses = BTreeMap::new();
        for record in &self.records {
            if let Some(row) = record.verdict(&mut enricher, self.now_ms).forwarded() {
                cured += 1;
                for mend in row.mends() {
                    *uses.entry(*mend).or_default() += 1;
                }
            }
        }
        Some((cured, uses))
    }
}

fn write_table(
    out: &mut String,
    rule: &MendRule,
    remark: Option<&str>,
    count: impl Fn(Remedy) -> Option<u64>,
) {
    // What JSON escapes in a string, TOML reads alike.
    let quoted = |text: &str| Json::String(text.replace("${", "$${").into()).to_string();
    let list = |items: Vec<&str>| {
        format!(
            "[{}]",
            Vec::from_iter(items.into_iter().map(quoted)).join(", ")
        )
    };
    let is_bare = rule
        .field
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let name = if is_bare {
        rule.field.clone()
    } else {
        quoted(&rule.field)
    };
    let remark = remark
        .map(|remark| format!("  # {remark}"))
        .unwrap_or_default();
    let _ = writeln!(out, "[mend.{name}]{remark}");
    for remedy in rule.remedies() {
        let value = match remedy {
            Remedy::Units => list(rule.units.iter().map(|unit| unit.as_str()).collect()),
            Remedy::Formats => list(rule.formats.iter().map(String::as_str).collect()),
            Remedy::From => quoted(rule.from.as_deref().unwrap_or_default()),
            Remedy::Value => quoted(rule.value.as_deref().unwrap_or_default()),
        };
        let cures = count(remedy).map(|count| format!("  # cures {}", grouped(count)));
        let _ = writeln!(
            out,
            "{} = {value}{}",
            <&str>::from(remedy),
            cures.unwrap_or_default()
        );
    }
}
