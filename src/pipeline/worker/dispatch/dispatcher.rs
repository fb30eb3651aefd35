//! Asks the enricher for each record's verdict, and hands it to the writer.

use std::sync::Arc;

use lakekey_core::avro::Schema;
use lakekey_core::convert::bare_key;
use lakekey_core::enrich::dead_letter::DeadLetter;
use lakekey_core::enrich::{
    ColumnHistory, DropReason, Enricher, KeyStates, Lookup, Message, NamedSchema, Reason,
    Rejection, Rules, SchemaChanges, Schemas, Stop, Verdict, key_hash,
};
use lakekey_core::framing::SchemaRef;
use parking_lot::Mutex;

use super::dead_letter_policy::DeadLetterPolicy;
use super::halts::{halt, halt_for};
use super::task::Task;
use super::writer::{Writer, Written};
use crate::error::Error;
use crate::halt::HaltCause;
use crate::kafka::{InputRecord, KafkaError, Produce};
use crate::pipeline::replay::selection::Selection;
use crate::pipeline::replay::superseded::Superseded;
use crate::pipeline::worker::findings::Findings;
use crate::pipeline::worker::ledger::{Ledger, ReaderNotes};
use crate::pipeline::worker::offset_order::OffsetOrder;
use crate::pipeline::worker::output::{ConsumedBy, Output};
use crate::pipeline::worker::permits::Permits;
use crate::pipeline::worker::schema_cache::SchemaCache;
use crate::pipeline::worker::tracker::{Lookups, Obstacle, Tracker};
use crate::pipeline::worker::wait::WaitReason;
use crate::registry::KeyedSchemas;
use crate::telemetry::metrics::RecordMetrics;
use crate::time::Moment;

/// Answers every lookup as pending, so that the enricher uses only cached schemas and never waits.
struct NoMoreSchemas;

impl Schemas for NoMoreSchemas {
    fn lookup(&self, _: NamedSchema<'_>) -> Lookup<Arc<Schema>> {
        Lookup::Pending
    }

    fn newest(&self, _: &str, _: SchemaRef) -> Option<Arc<Schema>> {
        None
    }
}

/// What a [`Dispatcher`] is given.
pub(crate) struct DispatcherParts {
    pub schemas: Box<dyn SchemaCache>,
    pub keyed_schemas: Option<KeyedSchemas>,
    pub findings: Arc<Findings>,
    pub dead_letter_topic: Option<String>,
    pub columns: Arc<Mutex<ColumnHistory>>,
    pub order: Option<Arc<OffsetOrder>>,
    pub permits: Arc<Permits>,
    /// Set where records may be tracked.
    pub tracker: Option<Tracker>,
}

pub(crate) struct Dispatcher {
    enricher: Enricher,
    /// Reads the records that are only learnt from, whose schemas must not stop the run.
    learner: Enricher,
    pub tracker: Option<Tracker>,
    pub schemas: Box<dyn SchemaCache>,
    findings: Arc<Findings>,
    /// Set in a replay.
    superseded: Option<Arc<Superseded>>,
    selection: Option<Arc<Selection>>,
    is_json: bool,
    order: Option<Arc<OffsetOrder>>,
    permits: Arc<Permits>,
    writer: Writer,
}

impl Dispatcher {
    pub(crate) fn new(rules: &Rules, parts: DispatcherParts) -> Self {
        let letters = DeadLetterPolicy::new(rules, parts.dead_letter_topic, parts.permits.clone());
        let writer = Writer::new(rules, parts.keyed_schemas, letters);
        let changes = SchemaChanges::Stop(parts.columns);
        Self {
            enricher: Enricher::new(rules.clone()).with_schema_changes(changes),
            learner: Enricher::new(rules.clone()),
            tracker: parts.tracker,
            schemas: parts.schemas,
            findings: parts.findings,
            superseded: None,
            selection: None,
            is_json: rules.settings().is_json(),
            order: parts.order,
            permits: parts.permits,
            writer,
        }
    }

    pub(crate) fn for_replay(
        mut self,
        rules: &Rules,
        superseded: Arc<Superseded>,
        selection: Arc<Selection>,
    ) -> Self {
        self.selection = Some(selection);
        self.superseded = Some(superseded);
        self.writer.switch_to_replay(rules);
        self
    }

    /// Enters the record in the ledger, unless it has to wait. An error ends the run.
    #[inline]
    pub(crate) fn take<P: Produce>(
        &mut self,
        source: &ConsumedBy<'_, '_, P>,
        ledger: &mut Ledger<RecordMetrics>,
        output: &mut Output<P>,
    ) -> Result<Option<WaitReason>, Error> {
        if !output.has_room(ledger) {
            return Ok(Some(WaitReason::Deliveries));
        }
        let slot = source.slot;
        let offset = source.record.offset();
        if self.tracker.is_some() && offset < ledger.notes(slot).tracking.learn_until {
            return self.learn(source, ledger, output);
        }
        if source.record.has_unreadable_headers() {
            if !self.permits.passes(source.origin) {
                let why = "its headers are malformed or number over 100,000".into();
                return Err(halt(source.origin, why, HaltCause::BadRecord));
            }
            ledger.skip_to(slot, offset + 1);
            return Ok(None);
        }
        let retry = ledger.retry(slot, offset).cloned().unwrap_or_default();
        if retry.is_finished {
            ledger.skip_to(slot, offset + 1);
            return Ok(None);
        }
        let message = source.record.message(source.origin);
        // JSON has other ways to write a tombstone.
        if message.value.is_none() || self.is_json {
            self.recall_delete(ledger.notes(slot), offset);
        }
        let mut offset_base = self.order.as_ref().map_or(0, |order| {
            let wanted = order.base_for(offset, message.timestamp_ms, source.now.unix_ms);
            ledger.notes(slot).bases.assign(offset, wanted)
        });
        let mut sent = message;
        let mut withheld = None;
        if let Some(selection) = &self.selection {
            withheld = selection.withheld(&message);
            sent = selection.edited(&message);
        }
        let tracker = self.tracker.as_mut();
        let mut lookups = tracker.and_then(|tracker| tracker.lookups(&message, slot, false));
        let mut verdict = match (&retry.refusal, withheld) {
            (Some(refusal), _) => Rejection::new(Reason::RefusedByBroker, refusal).into(),
            (None, Some(verdict)) => verdict,
            (None, None) => {
                let states = lookups.as_mut().map(|own| own as &mut dyn KeyStates);
                let now_ms = source.now.unix_ms;
                self.enricher
                    .process_with(states, &sent, &*self.schemas, now_ms)
            }
        };
        if let Some(superseded) = &self.superseded {
            if let Some(rejection) = in_replay(&verdict, &message, superseded) {
                verdict = rejection.into();
                lookups = None;
            }
            offset_base = DeadLetter::read(message.headers).map_or(0, |letter| letter.offset_base);
        } else if let Some(delete) = verdict.output().filter(|row| row.is_delete()) {
            let key = message
                .key
                .map(|key| if self.is_json { bare_key(key) } else { key });
            let key = key.unwrap_or(delete.address(0).record_key);
            ledger.notes(slot).last_delete = Some((offset, key_hash(source.origin, key)));
        }
        let mut task = Task {
            source,
            message: &message,
            sent: &sent,
            retry: &retry,
            offset_base,
            ledger,
            output,
        };
        match verdict {
            Verdict::Ready(decision) => Ok(match self.writer.write(&mut task, &decision)? {
                Written::AsDecided => {
                    lookups
                        .into_iter()
                        .for_each(|own| own.confirm(offset, ledger));
                    None
                }
                Written::AsDeadLetter => None,
                Written::NotYet(reason) => Some(reason),
            }),
            Verdict::Pending => wait_for(lookups, &*self.schemas, source, output).map(Some),
            Verdict::Stop(Stop::Truncate) if self.permits.passes(source.origin) => {
                task.drop_record(DropReason::NoRow);
                Ok(None)
            }
            Verdict::Stop(stop) => Err(halt_for(source.origin, stop)),
        }
    }

    /// Takes the state that a record has led to, which was delivered without tracking.
    fn learn<P: Produce>(
        &mut self,
        source: &ConsumedBy<'_, '_, P>,
        ledger: &mut Ledger<RecordMetrics>,
        output: &mut Output<P>,
    ) -> Result<Option<WaitReason>, Error> {
        let offset = source.record.offset();
        if !source.record.has_unreadable_headers() {
            let message = source.record.message(source.origin);
            let tracker = self.tracker.as_mut();
            let mut lookups = tracker.and_then(|own| own.lookups(&message, source.slot, true));
            let states = lookups.as_mut().map(|own| own as &mut dyn KeyStates);
            let schemas = &*self.schemas;
            match self
                .learner
                .process_with(states, &message, schemas, source.now.unix_ms)
            {
                Verdict::Pending => return wait_for(lookups, schemas, source, output).map(Some),
                Verdict::Ready(_) | Verdict::Stop(_) => {
                    lookups
                        .into_iter()
                        .for_each(|own| own.confirm(offset, ledger));
                }
            }
            drop(self.learner.take_findings());
        }
        ledger.skip_to(source.slot, offset + 1);
        Ok(None)
    }

    /// Tells the enricher of a delete just before the tombstone at `offset`. The partition's
    /// previous owner may have been the one to read it.
    fn recall_delete(&mut self, notes: &ReaderNotes, offset: i64) {
        if let Some((at, hash)) = notes.last_delete
            && at + 1 == offset
        {
            self.enricher.recall_delete(hash, at);
        }
    }

    /// Starts the lookups of a later record's schema and output topic.
    pub(crate) fn prefetch(
        &mut self,
        message: &Message<'_>,
        output: &Output<impl Produce>,
        now: Moment,
    ) {
        if let Some(schema) = self.enricher.schema_of(message) {
            self.schemas.prefetch_schema(schema);
        }
        // A replay skips superseded dead letters, and must not look up topics for them.
        if output.has_template()
            && self.superseded.is_none()
            && let Some(row) = self
                .enricher
                .process(message, &NoMoreSchemas, now.unix_ms)
                .forwarded()
            && let Some(keys) = row.keys()
        {
            output.prefetch_topic(&keys.partition_path, now.instant);
        }
    }

    /// Logs the findings on the schemas that were first seen since the last call.
    pub(crate) fn report_schemas(&mut self) {
        self.findings.report(self.enricher.take_findings());
    }
}

/// What a record whose verdict is pending waits for.
#[cold]
fn wait_for<P: Produce>(
    lookups: Option<Lookups<'_>>,
    schemas: &dyn SchemaCache,
    source: &ConsumedBy<'_, '_, P>,
    output: &mut Output<P>,
) -> Result<WaitReason, Error> {
    match lookups.and_then(|lookups| lookups.obstacle) {
        Some(Obstacle::Restoring) => Ok(WaitReason::State(source.slot)),
        Some(Obstacle::Saving) => Ok(WaitReason::Deliveries),
        Some(Obstacle::Store(error)) => {
            output.request_recovery(KafkaError::transient(error.0));
            Ok(WaitReason::Deliveries)
        }
        Some(Obstacle::Stop(error)) => Err(error),
        None => match schemas.ambiguity(source.origin.topic) {
            Some(question) => Err(Error::Usage(question)),
            None => Ok(WaitReason::Schema),
        },
    }
}

/// The rejection that takes the place of a replayed dead letter's verdict, if any.
#[cold]
fn in_replay(
    verdict: &Verdict<'_>,
    message: &Message<'_>,
    superseded: &Superseded,
) -> Option<Rejection> {
    // The output got an incomplete delete when its letter was written, and must not get it again.
    if let Some(rejection) = verdict.rejection()
        && DeadLetter::read(message.headers).is_some_and(|letter| letter.is_incomplete_delete())
    {
        return Some(rejection.clone());
    }
    verdict.output().and(superseded.rejection(message.origin))
}
