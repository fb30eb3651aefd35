//! Runs the newest records of an input topic through the enricher.

use std::sync::Arc;

use lakekey_core::audit::OrderingUnits;
use lakekey_core::enrich::{
    ColumnHistory, Content, Cures, Enricher, FindingKind, Rules, SchemaChanges, SchemaFinding,
};
use lakekey_core::framing::{Framing, UseId};
use lakekey_core::text::{counted, grouped};
use parking_lot::Mutex;

use super::changes;
use super::findings::{Checklist, Subject};
use super::record_sample::RecordSample;
use crate::config::TableConfig;
use crate::error::Error;
use crate::kafka::REQUEST_TIMEOUT;
use crate::registry::Registry;
use crate::scan::{Extent, TopicSampler};
use crate::time;

const SAMPLE: Extent = Extent::Newest(500);

pub(super) struct RecordCheck<'a> {
    pub sampler: &'a TopicSampler<'a>,
    pub registry: &'a Registry,
    pub config: &'a TableConfig,
    pub topic: &'a str,
}

impl RecordCheck<'_> {
    /// Returns the sample, unless it could not be read.
    pub(super) fn run(
        &self,
        list: &mut Checklist,
        rules: &Rules,
        columns: &Arc<Mutex<ColumnHistory>>,
    ) -> Option<RecordSample> {
        let topic = self.topic;
        // The topic checks have already reported a missing topic.
        if !matches!(
            self.sampler.admin.partitions(topic, REQUEST_TIMEOUT),
            Ok(Some(_))
        ) {
            return None;
        }
        let sample = self.sample(rules, SchemaChanges::Report(columns.clone()));
        let sample = list.require(Subject::Records, sample)?;
        report_changes(list, topic, &sample);
        self.report_verdicts(list, &sample);
        if let Some(cure) = &sample.cure {
            let advice = format!(
                "these rules would cure {} of the rejected records:\n{}",
                grouped(cure.cured),
                cure.toml
            );
            list.warn(Subject::Mend, &advice);
        }
        if let Some(question) = sample
            .question
            .as_ref()
            .filter(|_| !list.has_failed(Subject::Schema))
        {
            list.fail(
                Subject::Writer,
                Error::Failed(format!("{topic}: {question}")),
            );
        }
        if let Some(field) = rules.offset_ordering()
            && let Some(why) = sample.why_unordered()
        {
            let harm = format!("so {field} can let an older event win");
            list.warn(
                Subject::Ordering,
                &format!("in {topic} {why}, {harm}; have the producer key its records"),
            );
        }
        Some(sample)
    }

    fn report_verdicts(&self, list: &mut Checklist, sample: &RecordSample) {
        let topic = self.topic;
        let mut text = sample.describe(topic);
        let other_id = self.try_other_use_id(sample);
        if sample.is_mostly_rejected() {
            text.extend(self.try_suggested_time_format(sample));
            text.extend(other_id.map(|other_id| format!("\n{other_id}")));
            return list.fail(Subject::Records, Error::Failed(text));
        }
        if sample.total() == 0 {
            let why = format!("{topic} has no record to try, so the settings are unproved");
            list.skip(Subject::Records, &why);
        } else if sample.rejected.is_empty() {
            list.pass(Subject::Records, &text);
        } else {
            list.warn(Subject::Records, &text);
        }
        if let Some(other_id) = other_id {
            let advice = "with other keys; it must be the producer's apicurio.registry.use-id";
            list.warn(Subject::Records, &format!("{other_id}, {advice}"));
        }
    }

    fn sample(&self, rules: &Rules, changes: SchemaChanges) -> Result<RecordSample, Error> {
        let mut enricher = Enricher::new(rules.clone()).with_schema_changes(changes);
        let mut sample = RecordSample::default();
        let is_global = rules.table().is_global();
        let mut cures = Cures::new(rules, time::now_ms());
        let mut units = OrderingUnits::new(rules, time::now_ms());
        sample.is_tracked = self.sampler.verdicts(
            self.topic,
            SAMPLE,
            self.registry,
            rules,
            &mut enricher,
            |message, verdict| {
                if let Some(keys) = verdict.output().and_then(|row| row.keys()) {
                    units.note(keys);
                }
                cures.note(verdict, || {
                    Content::of_known(rules.settings(), message, self.registry)
                });
                sample.note(message, verdict, is_global);
            },
        )?;
        sample.cure = cures.finish();
        sample.mixed_units = units.mixture();
        sample.schema_changes = enricher.take_findings();
        sample
            .schema_changes
            .retain(|finding| finding.kind != FindingKind::Types);
        Ok(sample)
    }

    /// Samples the topic under other settings. Returns `None` unless most records are delivered.
    fn try_settings(&self, config: &TableConfig) -> Option<RecordSample> {
        let trial = self
            .sample(&config.rules().ok()?, SchemaChanges::Ignore)
            .ok()?;
        (!trial.is_mostly_rejected()).then_some(trial)
    }

    /// Apicurio's prefix does not say what kind of id it holds, so the other kind is tried too.
    fn try_other_use_id(&self, sample: &RecordSample) -> Option<String> {
        let mut config = self.config.clone();
        let Framing::Apicurio(form) = &mut config.enrich.framing else {
            return None;
        };
        // With no `use_id` set, the registry client has already worked out the kind.
        if form.use_id == UseId::Unstated {
            return None;
        }
        form.use_id = form.use_id.other();
        let setting = form.use_id.as_str();
        let trial = self.try_settings(&config)?;
        if trial.row_partitions == sample.row_partitions {
            return None;
        }
        let delivered = grouped(trial.delivered);
        let total = grouped(trial.total());
        Some(format!(
            "with [registry] use_id = \"{setting}\", {delivered} of {total} would be delivered"
        ))
    }

    /// Tries the unit or format that the rejections suggest most often.
    fn try_suggested_time_format(&self, sample: &RecordSample) -> Option<String> {
        let (format, _) = sample.fits.iter().max_by_key(|(_, count)| **count)?;
        let mut config = self.config.clone();
        let options = config.hudi.read_times_as(format).join("\n  ");
        let trial = self.try_settings(&config)?;
        let delivered = grouped(trial.delivered);
        let total = grouped(trial.total());
        Some(format!(
            "\nwith these options, here and in the writer, {delivered} of {total} would be:\n  {options}"
        ))
    }
}

fn report_changes(list: &mut Checklist, topic: &str, sample: &RecordSample) {
    for SchemaFinding { kind, message, .. } in &sample.schema_changes {
        match kind {
            FindingKind::HarmfulChange => changes::report_harm(list, topic, message),
            _ => list.warn(Subject::Schema, &format!("{topic}: {message}")),
        }
    }
    if let Some(mixture) = &sample.mixed_units {
        list.fail(
            Subject::Ordering,
            Error::Failed(format!("{topic}: {mixture}")),
        );
    }
    if sample.truncates > 0 {
        let truncates = counted(sample.truncates, "truncate");
        list.warn(
            Subject::Records,
            &format!("{topic} holds {truncates}, and a run stops at each"),
        );
    }
}
