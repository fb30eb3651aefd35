//! Adds up the verdicts of an audit.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::sync::Arc;

use lru::LruCache;

use super::findings;
use super::keys::{self, KeyCensus};
use super::load::LoadCensus;
use super::options::Options;
use super::paths::PathCensus;
use super::position::{Inputs, Position};
use super::release::Comparison;
use super::report::{EXAMPLES, Example, Faults, Report};
use super::topics::TopicCensus;
use super::values::KeyValues;
use crate::avro::Schema;
use crate::enrich::{Enriched, Reason, Rejection, Rules, SchemaFinding, Verdict};
use crate::route::Address;
use crate::table::event_time;

const MAX_SCHEMAS: NonZeroUsize = NonZeroUsize::new(1_000).unwrap();
const MAX_SCHEMA_NOTES: usize = 20;
const MAX_FITS: usize = 20;

/// What the verdicts add up to.
pub(super) struct Census {
    rules: Rules,
    version: String,
    pub inputs: Inputs,
    /// By the address of the schema, which the plan inside keeps alive.
    key_values: LruCache<*const Schema, KeyValues>,
    /// What the types in the schemas mean for the keys.
    schema_notes: BTreeSet<String>,
    tally: Tally,
    paths: PathCensus,
    keys: KeyCensus,
    load: LoadCensus,
    topics: Option<TopicCensus>,
    comparison: Option<Comparison>,
}

#[derive(Default)]
struct Tally {
    records: u64,
    dropped: u64,
    forwarded_incomplete_deletes: u64,
    null_in_array: u64,
    unavailable_value: u64,
    rejections: BTreeMap<Reason, Faults>,
    bad_timestamps: BTreeMap<event_time::Reason, Faults>,
}

impl Census {
    pub(super) fn new(rules: Rules, options: &Options) -> Self {
        Self {
            version: options.hudi_version.clone(),
            inputs: Inputs::default(),
            key_values: LruCache::new(MAX_SCHEMAS),
            schema_notes: BTreeSet::new(),
            tally: Tally::default(),
            paths: PathCensus::default(),
            keys: KeyCensus::new(keys::MAX_KEYS, rules.generator().index()),
            load: LoadCensus::new(rules.router(), options.partitions),
            topics: TopicCensus::new(&rules, options.max_topics),
            comparison: (options.against.as_ref())
                .map(|(release, _)| Comparison::new(release.clone())),
            rules,
        }
    }

    pub(super) fn records(&self) -> u64 {
        self.tally.records
    }

    /// Says that the inputs are Kafka partitions, whose offsets a writer may order by.
    pub(super) fn note_partitions(&mut self) {
        self.keys.is_ordered_by_offset = self.rules.offset_ordering().is_some();
    }

    pub(super) fn note_schemas(&mut self, findings: Vec<SchemaFinding>) {
        let room = MAX_SCHEMA_NOTES - self.schema_notes.len();
        let messages = findings.into_iter().map(|finding| finding.message);
        self.schema_notes.extend(messages.take(room));
    }

    /// `other` is the verdict under the other release.
    pub(super) fn note(
        &mut self,
        position: Position,
        input_partition: i32,
        verdict: &Verdict<'_>,
        other: Option<&Verdict<'_>>,
    ) {
        let (inputs, tally) = (&self.inputs, &mut self.tally);
        tally.records += 1;
        if let Some(comparison) = &mut self.comparison
            && let Some(answers) = verdict
                .hudi_answer()
                .zip(other.and_then(Verdict::hudi_answer))
        {
            comparison.note(answers.0, answers.1, || inputs.describe(position));
        }
        match *verdict {
            Verdict::Reject {
                ref rejection,
                copy,
                ..
            } => {
                tally.forwarded_incomplete_deletes += u64::from(copy.is_some());
                tally.reject(inputs, position, rejection);
            }
            Verdict::Drop(_) => tally.dropped += 1,
            Verdict::Forward(Enriched::Tombstone { .. }) | Verdict::Pending => {}
            Verdict::Forward(Enriched::Row {
                keys,
                schema,
                datum,
                ..
            }) => {
                tally.null_in_array += u64::from(keys.null_in_array);
                tally.unavailable_value += u64::from(keys.unavailable_value);
                if let Some(bad) = keys.bad_time() {
                    let faults = tally.bad_timestamps.entry(bad.reason).or_default();
                    faults.note(inputs, position, &bad.message, bad.fits.as_deref());
                }
                self.paths.note(keys, 1, || inputs.describe(position));
                let values = (self.key_values)
                    .get_or_insert_mut(Arc::as_ptr(schema), || KeyValues::new(&self.rules, schema))
                    .describe(datum);
                self.keys.note(keys, values, position, &self.paths, inputs);
                self.load.note(Address::of(keys, input_partition));
                if let Some(topics) = &mut self.topics {
                    topics.note(&keys.partition_path);
                }
            }
        }
    }

    pub(super) fn report(self, stopped_at_limit: bool) -> Report {
        let Tally {
            records,
            dropped,
            forwarded_incomplete_deletes,
            null_in_array,
            unavailable_value,
            rejections,
            bad_timestamps,
        } = self.tally;
        let generator = self.rules.generator();
        let rejected = rejections.values().map(|faults| faults.count).sum();
        let mut report = Report {
            hudi_version: self.version,
            generator: generator.describe(),
            records,
            stopped_at_limit,
            delivered: records - rejected - dropped,
            rejected,
            dropped,
            forwarded_incomplete_deletes,
            null_in_array,
            unavailable_value,
            bad_timestamps: bad_timestamps
                .iter()
                .map(|(reason, faults)| (reason.as_str(), faults.count))
                .collect(),
            rejections: rejections
                .into_iter()
                .map(|(reason, faults)| (reason.as_str(), faults))
                .collect(),
            bad_timestamp_details: bad_timestamps
                .into_iter()
                .map(|(reason, faults)| (reason.as_str(), faults))
                .collect(),
            paths: self.paths.finish(),
            keys: self.keys.finish(),
            load: self.load.finish(),
            against: self.comparison.map(Comparison::finish),
            findings: Vec::new(),
            notes: (self.rules.warnings().into_iter())
                .chain(self.schema_notes)
                .collect(),
        };
        findings::judge(&mut report, generator.index());
        if let Some(field) = self.rules.offset_ordering() {
            findings::judge_offsets(&mut report, field);
        }
        report
            .findings
            .extend(self.topics.and_then(TopicCensus::finish));
        report
    }
}

impl Tally {
    fn reject(&mut self, inputs: &Inputs, position: Position, rejection: &Rejection) {
        let Rejection {
            reason,
            message,
            bad_timestamp,
            fits,
        } = rejection;
        self.rejections.entry(*reason).or_default().note(
            inputs,
            position,
            message,
            fits.as_deref(),
        );
        if let Some(reason) = bad_timestamp {
            self.bad_timestamps.entry(*reason).or_default().note(
                inputs,
                position,
                message,
                fits.as_deref(),
            );
        }
    }
}

impl Faults {
    fn note(&mut self, inputs: &Inputs, position: Position, message: &str, fits: Option<&str>) {
        self.count += 1;
        if self.examples.len() < EXAMPLES {
            self.examples.push(Example {
                position: inputs.describe(position),
                message: message.to_owned(),
            });
        }
        if let Some(fits) = fits
            .filter(|fits| self.would_fit.len() < MAX_FITS || self.would_fit.contains_key(*fits))
        {
            *self.would_fit.entry(fits.to_owned()).or_default() += 1;
        }
    }
}
