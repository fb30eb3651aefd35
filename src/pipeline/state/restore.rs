//! Restores the workers' state from earlier runs, and lists what this start has to store.

use std::sync::Arc;
use std::time::Duration;

use lakekey_core::enrich::{ColumnHistory, Enricher, Rules, SchemaChanges};
use parking_lot::Mutex;

use super::group::GroupState;
use super::start_check::StartCheck;
use crate::config::Start;
use crate::contract::claims::{ClaimLog, Entry};
use crate::contract::state::{self, LastStop, OffsetSources, Permit, Progress, Reader};
use crate::error::Error;
use crate::kafka::{Admin, KafkaError, Scan};
use crate::pipeline::topics::checks::{TopicRole, recheck_topic};
use crate::pipeline::worker::carryover::Carryover;
use crate::pipeline::worker::input::Unread;
use crate::pipeline::worker::offset_order::OffsetOrder;
use crate::pipeline::worker::permits::Permits;
use crate::registry::Registry;
use crate::scan::VerdictReader;

const COUNT_WAIT: Duration = Duration::from_secs(2);
/// How many offsets before the group's are read, to learn which schemas were delivered last.
const LOOK_BACK: i64 = 10;

/// The state that a run starts with.
#[derive(Default)]
pub(crate) struct RestoredState {
    pub carryover: Carryover,
    /// These must be stored before any record is delivered.
    pub entries: Vec<Entry>,
    /// Other groups that write plain offsets to the output. They need time to notice the switch to
    /// timestamps.
    pub groups_to_await: Vec<String>,
    readers: Vec<Reader>,
    sources: Option<OffsetSources>,
}

/// Reads the state of earlier runs at a start.
pub(crate) struct Restorer<'a> {
    pub check: StartCheck<'a>,
    pub rules: &'a Rules,
    pub registry: &'a Registry,
    /// The same cluster as `check.input`, as a handle that the workers can keep.
    pub input: &'a Arc<Admin>,
}

impl Restorer<'_> {
    pub fn restore(&self, group: &mut GroupState) -> Result<RestoredState, KafkaError> {
        let StartCheck { config, log, .. } = self.check;
        let columns: Option<ColumnHistory> = log.state(&[&config.output.topic])?;
        let has_columns = columns.is_some();
        let mut restored = RestoredState::default();
        restored.carryover.columns = Arc::new(Mutex::new(columns.unwrap_or_default()));
        restored.carryover.permits = Arc::new(permits(self.check, group)?);
        if !group.is_for_replay(config) {
            warn_of_replaced_topics(log, group)?;
            let has_contract = config.contract_topic.is_some();
            if has_contract && !(has_columns && has_ended_cleanly(log, group)?) {
                self.learn_columns(group, &restored.carryover.columns)?;
            }
            restored.register_readers(self.check, group)?;
            if self.rules.offset_ordering().is_some() {
                restored.restore_offset_order(self.check, self.input, group)?;
            }
            if has_contract && config.input.start == Start::Earliest {
                group.commit_log_starts(self.input, log)?;
            }
        }
        restored.carryover.unread = Arc::new(unread(log, group)?);
        restored.entries.extend(group.progress(log, false)?);
        Ok(restored)
    }

    /// Reads the last records delivered, to learn their schemas. The column history is stored in
    /// the background, so after a crash it may lack them.
    fn learn_columns(
        &self,
        group: &GroupState,
        columns: &Arc<Mutex<ColumnHistory>>,
    ) -> Result<(), KafkaError> {
        let mut commits = group.commits();
        commits.retain(|_, commit| commit.offset > 0);
        if commits.is_empty() {
            return Ok(());
        }
        let partitions = Vec::from_iter(commits.keys().cloned());
        let mut scan = Scan::of_partitions(self.input, &partitions, &group.name)?;
        for (partition, commit) in &commits {
            scan.skip_to(partition, commit.offset - LOOK_BACK);
            scan.stop_at(partition, commit.offset);
        }
        let changes = SchemaChanges::Report(columns.clone());
        let mut enricher = Enricher::new(self.rules.clone()).with_schema_changes(changes);
        let reader = VerdictReader {
            rules: self.rules,
            registry: self.registry,
            task: "reading the last records delivered".into(),
        };
        reader.messages(scan, |message| {
            reader.verdict(&mut enricher, message, |_| ())
        })
    }
}

fn warn_of_replaced_topics(log: &ClaimLog, group: &GroupState) -> Result<(), Error> {
    for topic in &group.topics {
        let stored: Option<Progress> = log.state(&[&group.name, &topic.name])?;
        if stored.is_some_and(|progress| topic.replaces(progress.topic_id.as_ref())) {
            tracing::warn!(
                "{} was deleted and created again since the last run; whatever was unread in the \
                 old one is not in the table",
                topic.name
            );
        }
    }
    Ok(())
}

/// Whether the last run stored its final progress in every topic.
fn has_ended_cleanly(log: &ClaimLog, group: &GroupState) -> Result<bool, Error> {
    for topic in &group.topics {
        let stored: Option<Progress> = log.state(&[&group.name, &topic.name])?;
        if !stored.is_some_and(|progress| progress.is_final) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Where the workers begin in the partitions for which the brokers have no offset.
fn unread(log: &ClaimLog, group: &GroupState) -> Result<Unread, Error> {
    let mut unread = Unread::default();
    for topic in &group.topics {
        let remembered = topic.remembered(log, &group.name)?;
        if topic.commits.is_empty() && remembered.is_empty() {
            unread.fresh.extend(topic.partitions.clone());
        } else if topic.commits.is_empty() {
            tracing::info!(
                "the brokers have forgotten the group's offsets in {}; going on from the stored copy",
                topic.name
            );
        }
        unread.remembered.extend(remembered);
    }
    Ok(unread)
}

impl RestoredState {
    fn register_readers(
        &mut self,
        check: StartCheck<'_>,
        group: &GroupState,
    ) -> Result<(), KafkaError> {
        for topic in &group.topics {
            let names = [&*group.name, &topic.name];
            let reader = check.reader(topic)?;
            if check.log.state(&names)?.as_ref() != Some(&reader) {
                self.entries
                    .push(check.log.replace(&names, reader.clone())?);
            }
            self.readers.push(reader);
            // Such a stop has not kept this run from starting, so the settings have changed since.
            let halt = check.last_stop(topic)?.and_then(|stop| stop.halt);
            if halt.is_some_and(|halt| halt.cause.is_lasting()) {
                self.entries.push(state::note(&names, LastStop::default()));
            }
        }
        Ok(())
    }

    fn restore_offset_order(
        &mut self,
        check: StartCheck<'_>,
        input: &Arc<Admin>,
        group: &GroupState,
    ) -> Result<(), KafkaError> {
        let names = [&*check.config.output.topic];
        let stored: OffsetSources = check.log.state(&names)?.unwrap_or_default();
        let sources = check.offset_sources(group)?;
        if sources != stored {
            self.entries
                .push(check.log.replace(&names, sources.clone())?);
        }
        if sources.follows_timestamps && !stored.follows_timestamps {
            let groups = stored.inputs.into_values().map(|source| source.group);
            self.groups_to_await = groups.filter(|other| *other != group.name).collect();
        }
        let admin = input.clone();
        let count = move |topic: &str| {
            recheck_topic(&admin, TopicRole::Input, topic, COUNT_WAIT).map_err(KafkaError::from)
        };
        let order = OffsetOrder::new(
            sources.inputs.clone(),
            sources.follows_timestamps,
            Box::new(count),
        );
        self.carryover.order = Some(Arc::new(order));
        self.sources = Some(sources);
        Ok(())
    }

    /// Fails unless the entries are in force in the log of `check`, which was read after they were
    /// written. If a racing instance has won, the next attempt uses what that instance stored.
    pub fn confirm(&self, check: StartCheck<'_>) -> Result<(), KafkaError> {
        let mut has_won = self.readers.is_empty() || check.collision().is_none();
        for own in &self.readers {
            has_won &= check.log.state(&[&own.group, &own.input])?.as_ref() == Some(own);
        }
        if self.sources.is_some() {
            has_won &= check.log.state(&[&check.config.output.topic])? == self.sources;
        }
        if !has_won {
            return Err(KafkaError::transient(
                "another instance started at the same moment",
            ));
        }
        Ok(())
    }
}

fn permits(check: StartCheck<'_>, group: &GroupState) -> Result<Permits, KafkaError> {
    let input = &check.config.input;
    let mut permits = Permits::default();
    for name in &input.topics {
        let topic = group.topics.iter().find(|topic| topic.name == *name);
        let permit: Option<Permit> = check.log.state(&[&input.group, name])?;
        let is_current =
            |p: &Permit| !topic.is_some_and(|topic| topic.replaces(p.topic_id.as_ref()));
        if let Some(permit) = permit.filter(is_current) {
            permits.0.insert(name.clone(), permit);
        }
    }
    Ok(permits)
}
