//! A dry run: counts the verdicts on a stream of records, and what they would do to a table.

mod census;
mod findings;
mod keys;
mod load;
mod options;
mod paths;
mod position;
mod release;
pub mod report;
pub mod table;
mod topics;
mod units;
mod values;

use std::sync::Arc;
use std::task::Poll;

use crate::avro::Schema;
use crate::enrich::{
    Content, Cures, EnrichSettings, Enricher, Message, Rejection, Rules, SchemaChanges, Schemas,
    Verdict,
};
use crate::table::Origin;
use census::VerdictCensus;
use report::Report;

pub use findings::SHARED_KEYS_ADVICE;
pub use load::Partitions;
pub use options::Options;
pub use position::Position;
pub use units::OrderingUnits;

/// Takes records one at a time, in bounded memory, and then gives a report.
pub struct Audit {
    enricher: Enricher,
    other_release: Option<Enricher>,
    now_ms: i64,
    census: VerdictCensus,
    settings: EnrichSettings,
    cures: Cures,
}

impl Audit {
    pub fn new(rules: Rules, options: Options) -> Self {
        let census = VerdictCensus::new(rules.clone(), &options);
        Self {
            settings: rules.settings().clone(),
            cures: Cures::new(&rules, options.now_ms),
            enricher: Enricher::new(rules)
                .with_schema_changes(SchemaChanges::Report(Arc::default())),
            other_release: options.against.map(|(_, rules)| Enricher::new(rules)),
            now_ms: options.now_ms,
            census,
        }
    }

    /// Registers a file. `name` is what precedes a number in a position, such as `orders.jsonl
    /// line`.
    pub fn input(&mut self, name: String) -> Position {
        self.census.inputs.add(name)
    }

    /// Registers a partition of an input topic.
    pub fn partition(&mut self, topic: &str, number: i32) -> Position {
        self.census.inputs.add_partition(topic, number)
    }

    pub fn records(&self) -> u64 {
        self.census.records()
    }

    /// Takes a Kafka message, unless its schema has not arrived.
    pub fn message(
        &mut self,
        position: Position,
        message: &Message<'_>,
        schemas: &dyn Schemas,
    ) -> Poll<()> {
        let is_tracked = &mut self.census.is_tracked;
        let own = self
            .enricher
            .preview(message, schemas, self.now_ms, is_tracked);
        let other = self
            .other_release
            .as_mut()
            .map(|enricher| enricher.process(message, schemas, self.now_ms));
        if matches!(
            (&own, &other),
            (Verdict::Pending, _) | (_, Some(Verdict::Pending))
        ) {
            return Poll::Pending;
        }
        self.cures
            .note(&own, || Content::of_known(&self.settings, message, schemas));
        self.census.note_partitions();
        self.census
            .note(position, message.origin.partition, &own, other.as_ref());
        self.note_schemas();
        Poll::Ready(())
    }

    /// Takes a record of a file. Without a `schema`, `datum` is JSON text.
    pub fn datum(
        &mut self,
        position: Position,
        origin: Origin<'_>,
        schema: Option<&Arc<Schema>>,
        datum: &[u8],
    ) {
        let own = self
            .enricher
            .process_in_file(schema, datum, origin, self.now_ms);
        self.cures
            .note(&own, || Some(Content::in_file(schema, datum)));
        let other = self
            .other_release
            .as_mut()
            .map(|enricher| enricher.process_in_file(schema, datum, origin, self.now_ms));
        self.census
            .note(position, origin.partition, &own, other.as_ref());
        self.note_schemas();
    }

    /// Takes a record of a file that could not be decoded.
    pub fn unreadable(&mut self, position: Position, rejection: Rejection) {
        self.census.note(position, 0, &rejection.into(), None);
    }

    fn note_schemas(&mut self) {
        self.census.note_schemas(self.enricher.take_findings());
        // The other release's findings are not reported, and must not pile up.
        self.other_release.as_mut().map(Enricher::take_findings);
    }

    /// `stopped_at_limit` says that records were left unread.
    pub fn finish(self, stopped_at_limit: bool) -> Report {
        Report {
            mend: self.cures.finish(),
            ..self.census.report(stopped_at_limit)
        }
    }
}
