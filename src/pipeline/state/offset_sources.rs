//! Decides at a start whether input offsets alone can order an output's keyed rows.

use std::ops::ControlFlow;

use lakekey_core::enrich::offset_in_keyed_row;

use super::group::GroupState;
use super::start_check::StartCheck;
use crate::contract::state::{OffsetSource, OffsetSources};
use crate::kafka::{InputRecord, KafkaError, Partition, REQUEST_TIMEOUT, Scan};
use crate::pipeline::worker::offset_order;
use crate::time;

/// About how many of the output's newest records are read.
const SAMPLE: i64 = 100;

impl StartCheck<'_> {
    /// The inputs that the output's offsets come from, once this pipeline writes to it too.
    pub(super) fn offset_sources(&self, group: &GroupState) -> Result<OffsetSources, KafkaError> {
        let stored: Option<OffsetSources> = self.log.state(&[&self.config.output.topic])?;
        let mut sources = stored.clone().unwrap_or_default();
        let mut why = None;
        for topic in &group.topics {
            let partitions = topic.partitions.len() as u32;
            // With nothing stored, the group's offsets tell how many partitions there were.
            let highest = topic.commits.keys().map(|p| p.number as u32 + 1).max();
            let source = sources
                .inputs
                .entry(topic.name.clone())
                .or_insert(OffsetSource {
                    group: group.name.clone(),
                    topic_id: topic.id.clone(),
                    partitions: highest.unwrap_or(partitions),
                    replaced_at_ms: 0,
                });
            if topic.replaces(source.topic_id.as_ref()) {
                source.replaced_at_ms = time::now_ms();
                why = Some(format!(
                    "{} is not the topic that the output was written from",
                    topic.name
                ));
            } else if partitions > source.partitions {
                why = Some(format!("{} has gained partitions", topic.name));
            }
            source.group.clone_from(&group.name);
            source.topic_id = topic.id.clone().or(source.topic_id.take());
            source.partitions = partitions;
        }
        if sources.inputs.len() > 1 {
            why = Some("the output is written from several topics".into());
        } else if stored.is_none() && why.is_none() && self.has_foreign_offsets(group)? {
            why = Some("the table may hold the offsets of another topic".into());
        }
        if let Some(why) = why
            && !sources.follows_timestamps
        {
            offset_order::announce(&why);
            sources.follows_timestamps = true;
        }
        Ok(sources)
    }

    /// Whether the output or the table may hold rows with the offsets of another input.
    fn has_foreign_offsets(&self, group: &GroupState) -> Result<bool, KafkaError> {
        let mut ends = self.output_ends()?;
        ends.retain(|_, end| *end > 0);
        if group.commits().is_empty() {
            return Ok(!ends.is_empty() || self.config.table.hudi.table.is_some());
        } else if ends.is_empty() {
            return Ok(false);
        }
        let highest = match self.highest_written(&Vec::from_iter(ends.into_keys()), &group.name) {
            // A pipeline needs no right to read its output, and to raise the offsets is always safe.
            Err(error) if error.is_denied() => return Ok(true),
            highest => highest?,
        };
        let input_ends = self.input.ends(&group.partitions(), REQUEST_TIMEOUT)?;
        Ok(highest >= input_ends.into_values().max())
    }

    /// The highest offset field among the newest rows of these partitions.
    fn highest_written(
        &self,
        written: &[Partition],
        group: &str,
    ) -> Result<Option<i64>, KafkaError> {
        let mut scan = Scan::of_partitions(self.output, written, group)?;
        scan.keep_newest(SAMPLE);
        let settings = &self.config.table.enrich;
        let mut highest = None;
        scan.for_each(|record| {
            highest = highest.max(offset_in_keyed_row(
                settings,
                &record.message(record.origin("")),
            ));
            ControlFlow::<()>::Continue(())
        })?;
        Ok(highest)
    }
}
