//! One record on its way through the dispatcher.

use lakekey_core::enrich::{DropReason, Message};

use crate::kafka::{InputRecord, Produce};
use crate::pipeline::worker::ledger::{Ledger, RetryState};
use crate::pipeline::worker::output::{ConsumedBy, Output};
use crate::telemetry::metrics::{Outcome, RecordMetrics};

/// A record, and the parts of the worker that its writes change.
pub(super) struct Task<'t, 'r, P: Produce> {
    pub source: &'t ConsumedBy<'t, 'r, P>,
    pub message: &'t Message<'t>,
    /// What the output gets. It differs only for an edited dead letter, which stays as it was if it
    /// fails again.
    pub sent: &'t Message<'t>,
    pub retry: &'t RetryState,
    /// What is added to its offset in a keyed row.
    pub offset_base: i64,
    pub ledger: &'t mut Ledger<RecordMetrics>,
    pub output: &'t mut Output<P>,
}

impl<P: Produce> Task<'_, '_, P> {
    pub(super) fn metrics(&self, outcome: Outcome) -> RecordMetrics {
        RecordMetrics {
            outcome,
            bad_timestamp: None,
            mended: None,
            read_at: self.source.now,
            input_timestamp_ms: self.message.timestamp_ms,
        }
    }

    /// Finishes the record with no write.
    pub(super) fn drop_record(&mut self, reason: DropReason) {
        let metrics = self.metrics(Outcome::Dropped(reason));
        self.output.metrics.read();
        self.output.metrics.finish(&metrics, self.source.now);
        self.ledger
            .done(self.source.slot, self.source.record.offset(), metrics);
    }
}
