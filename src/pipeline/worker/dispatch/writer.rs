//! Encodes and queues the writes of a record.
//!
//! Every write's topic and schema is resolved before the first is queued. A record that has to wait
//! for one of them has therefore sent nothing, and blocks no commit.

use std::task::Poll;

use lakekey_core::enrich::{
    self, Decision, DropReason, Encoder, KeyedHead, Lookup, MendRule, OnBad, OutputRecord,
    OutputRow, Reason, Rejection, Rules, Write,
};
use lakekey_core::text::printable;

use super::dead_letter_policy::{DeadLetterPolicy, Ruling};
use super::task::Task;
use super::warnings::Warnings;
use crate::error::Error;
use crate::kafka::{InputRecord, Produce};
use crate::pipeline::worker::ledger::{self, WriteId};
use crate::pipeline::worker::output::{OutputTopic, Sending, stopped_at};
use crate::pipeline::worker::output_schemas::OutputSchemas;
use crate::pipeline::worker::wait::WaitReason;
use crate::registry::KeyedSchemas;
use crate::telemetry::metrics::{Outcome, Suspicions};

/// Separate from the dispatcher, because a verdict borrows the dispatcher's enricher.
pub(super) struct Writer {
    encoder: Encoder,
    /// Set if the output holds keyed rows in Avro.
    output_schemas: Option<OutputSchemas>,
    letters: DeadLetterPolicy,
    mend_rules: Vec<MendRule>,
    warnings: Warnings,
    /// The current record's writes that no earlier attempt has sent.
    targets: Vec<Target>,
}

/// Where one of a record's writes goes.
#[derive(Clone, Copy)]
struct Target {
    /// The index in the verdict's writes.
    index: usize,
    topic: OutputTopic,
    /// Set for a keyed row.
    head: Option<KeyedHead>,
    write: ledger::Write,
}

/// Whether an earlier attempt has sent a record's last write, and so has counted the record.
#[derive(PartialEq, Eq)]
enum LastWrite {
    Unsent,
    AlreadySent,
}

/// What has become of a record that was offered.
pub(super) enum Written {
    AsDecided,
    /// The output cannot take it.
    AsDeadLetter,
    NotYet(WaitReason),
}

/// Why a record's writes are not all queued.
enum Interruption {
    Wait(WaitReason),
    /// The output cannot take the record, which becomes a dead letter instead.
    Rejected(Box<Rejection>),
    Stop(Error),
}

impl From<Error> for Interruption {
    fn from(error: Error) -> Self {
        Self::Stop(error)
    }
}

impl Writer {
    pub(super) fn new(
        rules: &Rules,
        keyed_schemas: Option<KeyedSchemas>,
        letters: DeadLetterPolicy,
    ) -> Self {
        Self {
            encoder: Encoder::new(rules),
            output_schemas: keyed_schemas.map(OutputSchemas::new),
            letters,
            mend_rules: rules.settings().mend.clone(),
            warnings: Warnings::default(),
            targets: Vec::new(),
        }
    }

    /// In a replay, a record that still fails always stays a dead letter.
    pub(super) fn switch_to_replay(&mut self, rules: &Rules) {
        self.encoder = Encoder::for_replay(rules);
        self.letters.on_bad_timestamp = OnBad::DeadLetter;
    }

    /// Enters the record in the ledger, unless it has to wait. An error ends the run.
    pub(super) fn write<P: Produce>(
        &mut self,
        task: &mut Task<'_, '_, P>,
        decision: &Decision<'_>,
    ) -> Result<Written, Error> {
        match self.try_write(task, decision) {
            Ok(()) => Ok(Written::AsDecided),
            Err(Interruption::Wait(reason)) => Ok(Written::NotYet(reason)),
            Err(Interruption::Rejected(why)) => {
                Ok(match self.write(task, &Decision::from(*why))? {
                    Written::AsDecided => Written::AsDeadLetter,
                    other => other,
                })
            }
            Err(Interruption::Stop(error)) => Err(error),
        }
    }

    #[inline]
    fn try_write<P: Produce>(
        &mut self,
        task: &mut Task<'_, '_, P>,
        decision: &Decision<'_>,
    ) -> Result<(), Interruption> {
        if self.resolve(task, decision)? == LastWrite::AlreadySent {
            self.queue(task, decision)?;
            let next_offset = task.source.record.offset() + 1;
            task.ledger.skip_to(task.source.slot, next_offset);
            return Ok(());
        }
        let Some(last) = self.targets.last_mut() else {
            task.drop_record(match decision.outcome {
                enrich::Outcome::Dropped(reason) => reason,
                _ => DropReason::Resumed,
            });
            return Ok(());
        };
        last.write.is_last = true;
        if let [_, .., last] = self.targets[..]
            && let Write::Output(row) = &decision.writes[last.index]
        {
            self.check_size_early(task, row, last)?;
        }
        self.queue(task, decision)
    }

    /// Fills `targets`.
    #[inline]
    fn resolve<P: Produce>(
        &mut self,
        task: &mut Task<'_, '_, P>,
        decision: &Decision<'_>,
    ) -> Result<LastWrite, Interruption> {
        self.targets.clear();
        let letter_topic = match decision.rejection() {
            Some(rejection) => self.letter_topic(task, rejection, decision.output().is_some())?,
            None => None,
        };
        let mut last = LastWrite::Unsent;
        for (index, write) in decision.writes.iter().enumerate() {
            let id = match write {
                Write::Output(_) => WriteId::Output(index as u8),
                Write::DeadLetter(_) => WriteId::DeadLetter,
            };
            if task.retry.sent.contains(id) {
                last = LastWrite::AlreadySent;
                continue;
            }
            let (topic, head) = match (write, letter_topic) {
                (Write::DeadLetter(_), Some(topic)) => (topic, None),
                (Write::DeadLetter(_), None) => continue,
                (Write::Output(row), _) => {
                    let path = row.keys().map_or("", |keys| &keys.partition_path);
                    match task.output.topic_for(path, task.source.now.instant)? {
                        Lookup::Ready(topic) => (topic, self.keyed_head(task, row, topic)?),
                        Lookup::Pending => return Err(Interruption::Wait(WaitReason::Topic)),
                        // Nothing is lost, since the record is a dead letter anyway.
                        Lookup::Rejected(_) if letter_topic.is_some() => continue,
                        // No writer reads an old path that has no topic.
                        Lookup::Rejected(_)
                            if decision.addition.is_some() && index + 1 < decision.writes.len() =>
                        {
                            continue;
                        }
                        Lookup::Rejected(why) => return Err(Interruption::Rejected(why.into())),
                    }
                }
            };
            let write = ledger::Write {
                offset: task.source.record.offset(),
                id,
                is_last: false,
            };
            self.targets.push(Target {
                index,
                topic,
                head,
                write,
            });
            last = LastWrite::Unsent;
        }
        Ok(last)
    }

    /// `None` if the record goes on without its dead letter.
    fn letter_topic<P: Produce>(
        &mut self,
        task: &mut Task<'_, '_, P>,
        rejection: &Rejection,
        has_output: bool,
    ) -> Result<Option<OutputTopic>, Interruption> {
        let source = task.source;
        match self.letters.rule(task, rejection, has_output)? {
            Ruling::WriteTo(name) => {
                match task.output.dead_letter_topic(name, source.now.instant)? {
                    Some(topic) => Ok(Some(topic)),
                    None => Err(Interruption::Wait(WaitReason::Topic)),
                }
            }
            Ruling::Warn => {
                let reason = rejection.reason;
                self.warnings
                    .warn("forwarded", source.origin, reason, rejection, source.now);
                Ok(None)
            }
            Ruling::Resumed => Ok(None),
        }
    }

    /// What the row's keyed form begins with, if the output holds keyed rows. A registry's refusal
    /// of its schema ends the run.
    #[inline]
    fn keyed_head<P: Produce>(
        &mut self,
        task: &Task<'_, '_, P>,
        row: &OutputRow<'_>,
        topic: OutputTopic,
    ) -> Result<Option<KeyedHead>, Interruption> {
        let Some(id) = row.input_schema() else {
            return Ok(None);
        };
        let origin = task.source.origin;
        let offset = origin.offset.saturating_add(task.offset_base);
        let Some(schemas) = &mut self.output_schemas else {
            return Ok(Some(KeyedHead { schema: id, offset }));
        };
        match schemas.of(id, origin.topic, task.output.topic_name(topic)) {
            None => Err(Interruption::Wait(WaitReason::Schema)),
            Some(Ok(schema)) => Ok(Some(KeyedHead { schema, offset })),
            Some(Err(why)) => Err(stopped_at(origin, &printable(&why, 1000)).into()),
        }
    }

    /// Checks the size of a last row before the writes ahead of it are queued. Otherwise a delete
    /// could go out, while the row that replaces it becomes a dead letter.
    #[cold]
    fn check_size_early<P: Produce>(
        &mut self,
        task: &mut Task<'_, '_, P>,
        row: &OutputRow<'_>,
        Target { topic, head, .. }: Target,
    ) -> Result<(), Interruption> {
        let now_ms = task.source.now.unix_ms;
        let record = self
            .encoder
            .output(task.sent, *row, topic.partitions, head, now_ms);
        check_size(task, topic, &record)
    }

    /// Sends each of `targets`.
    #[inline]
    fn queue<P: Produce>(
        &mut self,
        task: &mut Task<'_, '_, P>,
        decision: &Decision<'_>,
    ) -> Result<(), Interruption> {
        for position in 0..self.targets.len() {
            let target = self.targets[position];
            match &decision.writes[target.index] {
                Write::Output(row) => self.send_row(task, decision, row, target)?,
                Write::DeadLetter(rejection) => self.send_letter(task, rejection, target)?,
            }
            // A failed producer takes no more, so the rest is sent after the rewind.
            if !target.write.is_last && task.output.recovery.is_some() {
                return Err(Interruption::Wait(WaitReason::Deliveries));
            }
        }
        Ok(())
    }

    #[inline]
    fn send_row<P: Produce>(
        &mut self,
        task: &mut Task<'_, '_, P>,
        decision: &Decision<'_>,
        row: &OutputRow<'_>,
        Target {
            topic, head, write, ..
        }: Target,
    ) -> Result<(), Interruption> {
        let source = task.source;
        let now_ms = source.now.unix_ms;
        let record = &self
            .encoder
            .output(task.sent, *row, topic.partitions, head, now_ms);
        let mut metrics = task.metrics(match decision.addition {
            Some(_) => Outcome::MadeDelete,
            None => Outcome::ForwardedDelete,
        });
        // Only a record's last write counts it in the metrics and the log.
        if write.is_last {
            check_size(task, topic, record)?;
            let keys = row.keys();
            metrics.outcome = Outcome::Delivered {
                partition: record.partition,
                event_time_ms: keys.and_then(|keys| keys.event_time_ms),
                suspicions: keys.map(Suspicions::of).unwrap_or_default(),
                addition: decision.addition,
            };
            if let mends @ [_, ..] = row.mends() {
                metrics.mended = task.output.metrics.mend_set(&self.mend_rules, mends);
            }
            if let Some(bad) = keys.and_then(|keys| keys.bad_time()) {
                let reason = Reason::Timestamp(bad.reason);
                self.warnings
                    .warn("forwarded", source.origin, reason, bad, source.now);
                metrics.bad_timestamp = Some(bad.reason);
            }
        }
        let sending = Sending {
            source,
            retry: task.retry,
            write,
            topic,
            record,
            metrics,
        };
        waited(task.output.send(task.ledger, &sending))
    }

    fn send_letter<P: Produce>(
        &mut self,
        task: &mut Task<'_, '_, P>,
        rejection: &Rejection,
        Target { topic, write, .. }: Target,
    ) -> Result<(), Interruption> {
        let source = task.source;
        let reason = rejection.reason;
        self.warnings
            .warn("dead letter", source.origin, reason, rejection, source.now);
        let record =
            &self
                .encoder
                .dead_letter(task.message, rejection, topic.partitions, task.offset_base);
        let mut metrics = task.metrics(Outcome::DeadLettered(reason));
        metrics.bad_timestamp = rejection.bad_timestamp;
        let sending = Sending {
            source,
            retry: task.retry,
            write,
            topic,
            record,
            metrics,
        };
        waited(task.output.send_letter(task.ledger, &sending))
    }
}

#[inline]
fn check_size<P: Produce>(
    task: &mut Task<'_, '_, P>,
    topic: OutputTopic,
    record: &OutputRecord<'_>,
) -> Result<(), Interruption> {
    match task.output.refusal(task.source, topic, record) {
        Poll::Ready(None) => Ok(()),
        Poll::Ready(Some(why)) => Err(Interruption::Rejected(why.into())),
        Poll::Pending => Err(Interruption::Wait(WaitReason::Topic)),
    }
}

#[inline]
fn waited(reason: Option<WaitReason>) -> Result<(), Interruption> {
    reason.map_or(Ok(()), |reason| Err(Interruption::Wait(reason)))
}
