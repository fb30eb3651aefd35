//! Acts on the enricher's verdict: forwards a record, drops it, or makes it a dead letter.

use std::collections::HashMap;
use std::sync::Arc;
use std::task::Poll;

use lakekey_core::avro::Schema;
use lakekey_core::enrich::dead_letter::DeadLetter;
use lakekey_core::enrich::{
    Encoder, Enriched, Enricher, Lookup, Message, Named, OnBad, Reason, Rejection, Rules, Schemas,
    Verdict,
};
use lakekey_core::framing::SchemaRef;
use lakekey_core::route::Routing;
use lakekey_core::table::Origin;
use lakekey_core::text::printable;

use super::findings::Findings;
use super::ledger::{History, Ledger};
use super::output::{Output, OutputTopic, Source, stopped_at};
use super::output_schemas::OutputSchemas;
use super::superseded::Superseded;
use super::wait::Hold;
use crate::error::Error;
use crate::kafka::{InputRecord, Produce};
use crate::registry::{KeyedSchemas, Registry};
use crate::telemetry::metrics::{Outcome, Receipt, Suspicions};
use crate::time::{Moment, Throttle};

/// Schemas that may be out of reach for a while.
pub(super) trait SchemaCache: Schemas {
    /// Why a schema is pending, unless it is merely on its way.
    fn outage(&self) -> Option<String>;

    /// Whether some id is in its grace: the registry lacks it, and will be asked again.
    fn has_doubts(&self) -> bool;

    /// Starts on a schema that a later record needs.
    fn foresee(&self, schema: Named<'_>);
}

impl SchemaCache for Registry {
    fn outage(&self) -> Option<String> {
        Self::outage(self)
    }

    fn has_doubts(&self) -> bool {
        Self::has_doubts(self)
    }

    fn foresee(&self, schema: Named<'_>) {
        Self::foresee(self, schema);
    }
}

/// Leaves the enricher with the schemas that it has met, so that it never waits.
struct NoMoreSchemas;

impl Schemas for NoMoreSchemas {
    fn lookup(&self, _: Named<'_>) -> Lookup<Arc<Schema>> {
        Lookup::Pending
    }

    fn newest(&self, _: &str, _: SchemaRef) -> Option<Arc<Schema>> {
        None
    }
}

pub(super) struct Dispatcher {
    enricher: Enricher,
    pub schemas: Box<dyn SchemaCache>,
    findings: Arc<Findings>,
    /// Set in a replay.
    superseded: Option<Arc<Superseded>>,
    writer: Writer,
}

/// The part of a [`Dispatcher`] that a verdict does not borrow.
struct Writer {
    encoder: Encoder,
    /// Set if the output holds keyed rows.
    output_schemas: Option<OutputSchemas>,
    dead_letter_topic: Option<String>,
    on_bad_timestamp: OnBad,
    is_routed_by_key: bool,
    warnings: Warnings,
}

/// Says now and then what became of a record, for each reason.
#[derive(Default)]
struct Warnings(HashMap<Reason, Throttle>);

/// One record, with all that handling it touches.
struct Task<'t, 'r, P: Produce> {
    source: &'t Source<'t, 'r, P>,
    message: &'t Message<'t>,
    history: &'t History,
    ledger: &'t mut Ledger<Receipt>,
    output: &'t mut Output<P>,
}

impl Dispatcher {
    pub(super) fn new(
        rules: &Rules,
        schemas: Box<dyn SchemaCache>,
        keyed_schemas: Option<KeyedSchemas>,
        findings: Arc<Findings>,
        dead_letter_topic: Option<String>,
    ) -> Self {
        let writer = Writer {
            encoder: Encoder::new(rules),
            output_schemas: keyed_schemas
                .map(|shared| OutputSchemas::new(shared, rules.settings().framing)),
            dead_letter_topic,
            on_bad_timestamp: rules.settings().policy.on_bad,
            is_routed_by_key: rules.router().routing == Routing::RecordKey,
            warnings: Warnings::default(),
        };
        Self {
            enricher: Enricher::new(rules.clone()),
            schemas,
            findings,
            superseded: None,
            writer,
        }
    }

    /// In a replay, a record that still fails always stays a dead letter.
    pub(super) fn for_replay(mut self, rules: &Rules, superseded: Arc<Superseded>) -> Self {
        self.superseded = Some(superseded);
        self.writer.encoder = Encoder::for_replay(rules);
        self.writer.on_bad_timestamp = OnBad::DeadLetter;
        self
    }

    /// Enters the record in the ledger, unless it has to wait. An error ends the run.
    #[inline]
    pub(super) fn take<P: Produce>(
        &mut self,
        source: &Source<'_, '_, P>,
        ledger: &mut Ledger<Receipt>,
        output: &mut Output<P>,
    ) -> Result<Option<Hold>, Error> {
        if !output.has_room(ledger) {
            return Ok(Some(Hold::Deliveries));
        }
        let (slot, offset) = (source.slot, source.record.offset());
        if source.record.has_unreadable_headers() {
            let why = "its headers are malformed or number over 100,000";
            return Err(stopped_at(source.origin, why));
        }
        let history = ledger.history(slot, offset).cloned().unwrap_or_default();
        if history.is_finished {
            ledger.skip_to(slot, offset + 1);
            return Ok(None);
        }
        let message = source.record.message(source.origin);
        let mut verdict = match &history.refusal {
            Some(refusal) => Rejection::new(Reason::RefusedByBroker, refusal).into(),
            None => (self.enricher).process(&message, &*self.schemas, source.now.unix_ms),
        };
        if let Some(superseded) = &self.superseded {
            verdict = in_replay(verdict, &message, superseded);
        }
        let task = Task {
            source,
            message: &message,
            history: &history,
            ledger,
            output,
        };
        match verdict {
            Verdict::Forward(enriched) => self.writer.forward(task, enriched),
            Verdict::Reject {
                rejection, copy, ..
            } => self.writer.reject(task, &rejection, copy),
            Verdict::Pending => Ok(Some(Hold::Schema)),
            Verdict::Drop(reason) => {
                let receipt = task.receipt(Outcome::Dropped(reason));
                output.tally.read();
                output.tally.finish(&receipt, source.now);
                ledger.done(slot, offset, receipt);
                Ok(None)
            }
        }
    }

    /// Starts on the schema and the topic of a record that is still to come.
    pub(super) fn foresee(
        &mut self,
        message: &Message<'_>,
        output: &Output<impl Produce>,
        now: Moment,
    ) {
        if let Some(schema) = self.enricher.schema_of(message) {
            self.schemas.foresee(schema);
        }
        // A letter that is superseded needs no topic.
        if output.has_template()
            && self.superseded.is_none()
            && let Verdict::Forward(row) =
                self.enricher.process(message, &NoMoreSchemas, now.unix_ms)
            && let Some(keys) = row.keys()
        {
            output.foresee(&keys.partition_path, now.instant);
        }
    }

    /// Logs what was found in the schemas that were first met since the last call.
    pub(super) fn report_schemas(&mut self) {
        self.findings.report(self.enricher.take_findings());
    }
}

/// What becomes of a dead letter whose record now has this verdict.
#[cold]
fn in_replay<'a>(
    verdict: Verdict<'a>,
    message: &Message<'_>,
    superseded: &Superseded,
) -> Verdict<'a> {
    let had_copy = DeadLetter::read(message.headers).is_some_and(|l| l.is_incomplete_delete());
    match verdict {
        Verdict::Reject { rejection, .. } if had_copy => rejection.into(),
        _ if verdict.output().is_none() => verdict,
        _ => superseded
            .rejection(message.origin)
            .map_or(verdict, Verdict::from),
    }
}

impl<P: Produce> Task<'_, '_, P> {
    fn receipt(&self, outcome: Outcome) -> Receipt {
        Receipt {
            outcome,
            bad_timestamp: None,
            read_at: self.source.now,
            input_timestamp_ms: self.message.timestamp_ms,
        }
    }
}

impl Writer {
    #[inline]
    fn forward<P: Produce>(
        &mut self,
        task: Task<'_, '_, P>,
        enriched: Enriched<'_>,
    ) -> Result<Option<Hold>, Error> {
        let (keys, source) = (enriched.keys(), task.source);
        let path = keys.map_or("", |keys| &keys.partition_path);
        let topic = match task.output.topic_for(path, source.now.instant)? {
            Lookup::Ready(topic) => topic,
            Lookup::Pending => return Ok(Some(Hold::Topic)),
            Lookup::Rejected(rejection) => return self.reject(task, &rejection, None),
        };
        let Poll::Ready(schema) = self.output_schema(&task, topic)? else {
            return Ok(Some(Hold::Schema));
        };
        let record = (self.encoder).output(task.message, enriched, topic.partitions, schema);
        match task.output.refusal(source, (topic, &record)) {
            Poll::Ready(None) => {}
            Poll::Ready(Some(rejection)) => return self.reject(task, &rejection, None),
            Poll::Pending => return Ok(Some(Hold::Topic)),
        }
        let bad_timestamp = keys.and_then(|keys| keys.bad_time());
        if let Some(bad) = bad_timestamp {
            let reason = Reason::Timestamp(bad.reason);
            self.warnings
                .warn("forwarded", source.origin, reason, &bad.message, source.now);
        }
        let mut receipt = task.receipt(Outcome::Delivered {
            partition: record.partition,
            event_time_ms: keys.and_then(|keys| keys.event_time_ms),
            suspicions: keys.map(Suspicions::of).unwrap_or_default(),
        });
        receipt.bad_timestamp = bad_timestamp.map(|bad| bad.reason);
        Ok((task.output).send(task.ledger, source, task.history, (topic, &record), receipt))
    }

    /// The schema of the record's keyed row, if the output has such. A refusal ends the run.
    #[inline]
    fn output_schema<P: Produce>(
        &mut self,
        task: &Task<'_, '_, P>,
        topic: OutputTopic,
    ) -> Result<Poll<Option<SchemaRef>>, Error> {
        let Some(schemas) = &mut self.output_schemas else {
            return Ok(Poll::Ready(None));
        };
        match schemas.of(task.message, task.output.topic_name(topic)) {
            None => Ok(Poll::Pending),
            Some(Ok(schema)) => Ok(Poll::Ready(Some(schema))),
            Some(Err(why)) => Err(stopped_at(task.source.origin, &printable(&why, 1000))),
        }
    }

    /// Makes a dead letter, or fails if the settings allow none. A `copy` goes to the output first.
    fn reject<P: Produce>(
        &mut self,
        mut task: Task<'_, '_, P>,
        rejection: &Rejection,
        copy: Option<Enriched<'_>>,
    ) -> Result<Option<Hold>, Error> {
        let (source, reason) = (task.source, rejection.reason);
        // Routed by key, it stays in order with its row, so it need not end a run that has nowhere
        // to keep it.
        if let Some(copy) =
            copy.filter(|_| self.is_routed_by_key && self.dead_letter_topic.is_none())
        {
            self.warnings.warn(
                "forwarded",
                source.origin,
                reason,
                &rejection.message,
                source.now,
            );
            return self.forward(task, copy);
        }
        let stop = |why: &str| {
            let (message, reason) = (printable(&rejection.message, 600), reason.as_str());
            stopped_at(source.origin, &format!("{message} ({reason}). {why}"))
        };
        if matches!(reason, Reason::Timestamp(_)) && self.on_bad_timestamp == OnBad::Fail {
            return Err(stop("[timestamps] on_bad is \"fail\""));
        }
        let name = (self.dead_letter_topic.as_ref())
            .ok_or_else(|| stop("Add a [dead_letter] topic to carry on past such records"))?;
        if !task.history.is_counted_bad {
            (task.output.breaker.admit_bad())
                .map_err(|limit| stop(&format!("The circuit breaker tripped: {limit}")))?;
        }
        let Some(topic) = task.output.dead_letter_topic(name, source.now.instant)? else {
            return Ok(Some(Hold::Topic));
        };
        if let Some(copy) = copy.filter(|_| !task.history.has_copy) {
            let hold = self.send_copy(&mut task, copy)?;
            if hold.is_some() {
                return Ok(hold);
            }
        }
        if task.history.has_letter {
            (task.ledger).skip_to(source.slot, source.record.offset() + 1);
            return Ok(None);
        }
        self.warnings.warn(
            "dead letter",
            source.origin,
            reason,
            &rejection.message,
            source.now,
        );
        let record = (self.encoder).dead_letter(task.message, rejection, topic.partitions);
        let mut receipt = task.receipt(Outcome::DeadLettered(reason));
        receipt.bad_timestamp = rejection.bad_timestamp;
        Ok((task.output).send(task.ledger, source, task.history, (topic, &record), receipt))
    }

    fn send_copy<P: Produce>(
        &mut self,
        task: &mut Task<'_, '_, P>,
        copy: Enriched<'_>,
    ) -> Result<Option<Hold>, Error> {
        let (path, source) = (
            copy.keys().map_or("", |keys| &keys.partition_path),
            task.source,
        );
        let topic = match task.output.topic_for(path, source.now.instant)? {
            Lookup::Ready(topic) => topic,
            Lookup::Pending => return Ok(Some(Hold::Topic)),
            // No row can have gone to a topic that is not there.
            Lookup::Rejected(_) => return Ok(None),
        };
        let Poll::Ready(schema) = self.output_schema(task, topic)? else {
            return Ok(Some(Hold::Schema));
        };
        let record = (self.encoder).output(task.message, copy, topic.partitions, schema);
        let receipt = task.receipt(Outcome::Copied);
        let hold = (task.output).send(task.ledger, source, task.history, (topic, &record), receipt);
        Ok(hold.or_else(|| task.output.recovery.is_some().then_some(Hold::Deliveries)))
    }
}

impl Warnings {
    fn warn(&mut self, what: &str, origin: Origin<'_>, reason: Reason, message: &str, now: Moment) {
        let Some(suppressed) = self.0.entry(reason).or_default().admit(now.instant) else {
            return;
        };
        let (topic, message) = (printable(origin.topic, 249), printable(message, 600));
        let (reason, partition, offset) = (reason.as_str(), origin.partition, origin.offset);
        tracing::warn!(%reason, %topic, partition, offset, suppressed, "{what}: {message}");
    }
}
