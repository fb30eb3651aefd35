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
use super::report::{EXAMPLES, Example, Faults, Finding, Report};
use super::topics::TopicCensus;
use super::units::OrderingUnits;
use super::values::KeyValues;
use crate::avro::Schema;
use crate::enrich::{
    Addition, FindingKind, OutputRow, Reason, Rejection, Rules, SchemaFinding, Stop, Verdict,
};
use crate::route::Address;
use crate::table::{Keys, event_time};

const MAX_SCHEMAS: NonZeroUsize = NonZeroUsize::new(1_000).unwrap();
const MAX_SCHEMA_NOTES: usize = 20;
const MAX_FITS: usize = 20;

pub(super) struct VerdictCensus {
    rules: Rules,
    version: String,
    pub inputs: Inputs,
    /// Whether a run would track the keys.
    pub is_tracked: bool,
    /// Keyed by the schema's address, which stays valid because the entry holds the schema.
    key_values: LruCache<*const Schema, KeyValues>,
    /// What the types in the schemas mean for the keys.
    schema_notes: BTreeSet<String>,
    /// The changes from one schema to the next at which a run stops.
    schema_changes: BTreeSet<String>,
    units: OrderingUnits,
    counts: RecordCounts,
    paths: PathCensus,
    keys: KeyCensus,
    load: LoadCensus,
    topics: Option<TopicCensus>,
    comparison: Option<Comparison>,
}

#[derive(Default)]
struct RecordCounts {
    records: u64,
    dropped: u64,
    truncates: u64,
    forwarded_incomplete_deletes: u64,
    completed_deletes: u64,
    null_in_array: u64,
    unknown_members: u64,
    mended: u64,
    rejections: BTreeMap<Reason, Faults>,
    bad_timestamps: BTreeMap<event_time::Reason, Faults>,
}

impl VerdictCensus {
    pub(super) fn new(rules: Rules, options: &Options) -> Self {
        Self {
            version: options.hudi_version.clone(),
            inputs: Inputs::default(),
            is_tracked: false,
            key_values: LruCache::new(MAX_SCHEMAS),
            schema_notes: BTreeSet::new(),
            schema_changes: BTreeSet::new(),
            units: OrderingUnits::new(&rules, options.now_ms),
            counts: RecordCounts::default(),
            paths: PathCensus::default(),
            keys: KeyCensus::new(keys::MAX_KEYS, rules.table().index()),
            load: LoadCensus::new(rules.router(), options.partitions),
            topics: TopicCensus::new(&rules, options.max_topics),
            comparison: options
                .against
                .as_ref()
                .map(|(release, _)| Comparison::new(release.clone())),
            rules,
        }
    }

    pub(super) fn records(&self) -> u64 {
        self.counts.records
    }

    /// Notes that the inputs are Kafka partitions, whose offsets a writer may order by.
    pub(super) fn note_partitions(&mut self) {
        self.keys.is_ordered_by_offset = self.rules.offset_ordering().is_some();
    }

    pub(super) fn note_schemas(&mut self, findings: Vec<SchemaFinding>) {
        for finding in findings {
            let messages = match finding.kind {
                FindingKind::HarmfulChange => &mut self.schema_changes,
                FindingKind::Types | FindingKind::Change | FindingKind::Member => {
                    &mut self.schema_notes
                }
            };
            if messages.len() < MAX_SCHEMA_NOTES {
                messages.insert(finding.message);
            }
        }
    }

    /// `other` is the verdict under the other release.
    pub(super) fn note(
        &mut self,
        position: Position,
        input_partition: i32,
        verdict: &Verdict<'_>,
        other: Option<&Verdict<'_>>,
    ) {
        let inputs = &self.inputs;
        let counts = &mut self.counts;
        counts.records += 1;
        if let Some(comparison) = &mut self.comparison
            && let Some(answers) = verdict
                .hudi_answer()
                .zip(other.and_then(Verdict::hudi_answer))
        {
            comparison.note(answers.0, answers.1, || inputs.describe(position));
        }
        if let Some(rejection) = verdict.rejection() {
            counts.forwarded_incomplete_deletes += u64::from(verdict.output().is_some());
            counts.reject(inputs, position, rejection);
        }
        // A stop other than a truncate is also a finding on the schema.
        counts.dropped += u64::from(verdict.is_dropped() || matches!(verdict, Verdict::Stop(_)));
        counts.completed_deletes +=
            u64::from(verdict.addition() == Some(Addition::CompletedDelete));
        counts.truncates += u64::from(matches!(verdict, Verdict::Stop(Stop::Truncate)));
        counts.mended += u64::from(
            verdict
                .forwarded()
                .is_some_and(|row| !row.mends().is_empty()),
        );
        // A delete that was made of a tombstone has no values to count.
        if let Some(OutputRow::Row {
            keys,
            schema,
            datum,
            is_delete,
            ..
        }) = verdict.forwarded()
            && !(is_delete && datum.is_empty())
        {
            // An index that spans the table finds the row whatever path its delete has.
            if !is_delete || self.rules.table().deletes_by_path() {
                self.note_row(position, keys, schema, datum);
            }
            self.load.note(Address::of(keys, input_partition));
        }
    }

    fn note_row(&mut self, position: Position, keys: &Keys, schema: &Arc<Schema>, datum: &[u8]) {
        let inputs = &self.inputs;
        self.units.note(keys);
        self.counts.unknown_members += u64::from(keys.unknown_member);
        self.counts.null_in_array += u64::from(keys.null_in_array);
        if let Some(bad) = keys.bad_time() {
            let faults = self.counts.bad_timestamps.entry(bad.reason).or_default();
            faults.note(inputs, position, &bad.to_string(), bad.fits.as_deref());
        }
        self.paths.note(keys, 1, || inputs.describe(position));
        let values = self
            .key_values
            .get_or_insert_mut(Arc::as_ptr(schema), || KeyValues::new(&self.rules, schema))
            .describe(datum);
        self.keys.note(keys, values, position, &self.paths, inputs);
        if let Some(topics) = &mut self.topics {
            topics.note(&keys.partition_path);
        }
    }

    pub(super) fn report(self, stopped_at_limit: bool) -> Report {
        let RecordCounts {
            records,
            dropped,
            truncates,
            forwarded_incomplete_deletes,
            completed_deletes,
            null_in_array,
            unknown_members,
            mended,
            rejections,
            bad_timestamps,
        } = self.counts;
        let table = self.rules.table();
        let rejected = rejections.values().map(|faults| faults.count).sum();
        let mut report = Report {
            hudi_version: self.version,
            generator: table.describe(),
            records,
            stopped_at_limit,
            delivered: records - rejected - dropped,
            rejected,
            dropped,
            forwarded_incomplete_deletes,
            is_tracked: self.is_tracked,
            completed_deletes,
            null_in_array,
            unknown_members,
            mended,
            mend: None,
            unavailable_value: rejections
                .get(&Reason::UnavailableValue)
                .map_or(0, |f| f.count),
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
            notes: self
                .rules
                .warnings()
                .into_iter()
                .chain(self.schema_notes)
                .collect(),
        };
        findings::add_findings(&mut report, table.index());
        findings::add_stops(&mut report, truncates, self.schema_changes);
        if let Some(message) = self.units.mixture() {
            let kind = "mixed_ordering_units";
            report.findings.push(Finding { kind, message });
        }
        if let Some(field) = self.rules.offset_ordering() {
            findings::add_offset_order(&mut report, field);
        }
        report
            .findings
            .extend(self.topics.and_then(TopicCensus::finish));
        report
    }
}

impl RecordCounts {
    fn reject(&mut self, inputs: &Inputs, position: Position, rejection: &Rejection) {
        let message = &rejection.to_string();
        let fits = rejection.fits.as_deref();
        let faults = self.rejections.entry(rejection.reason).or_default();
        faults.note(inputs, position, message, fits);
        if let Some(reason) = rejection.bad_timestamp {
            let faults = self.bad_timestamps.entry(reason).or_default();
            faults.note(inputs, position, message, fits);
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
