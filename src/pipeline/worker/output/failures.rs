//! What to do when the producer does not take a record, or fails to deliver it.

use std::ops::ControlFlow;

use super::recovery::RecoveryCause;
use crate::kafka::{DeliveryError, SendError, Undelivered};
use crate::pipeline::topics::TopicDirectory;
use crate::pipeline::worker::ledger::Ledger;
use crate::telemetry::metrics::RecordMetrics;

/// Gives the error of a refused record, or breaks if the record must wait for `queued` ones to make
/// room.
#[inline]
pub(super) fn send_outcome(
    sent: Result<(), SendError>,
    queued: usize,
) -> ControlFlow<(), Option<DeliveryError>> {
    ControlFlow::Continue(match sent {
        Ok(()) => None,
        Err(SendError::QueueFull) if queued > 0 => return ControlFlow::Break(()),
        Err(SendError::QueueFull) => Some(DeliveryError::Record(
            "it is larger than the producer's queue.buffering.max.kbytes".into(),
        )),
        Err(SendError::Failed(error)) => Some(error),
    })
}

pub(super) fn unwritten(error: DeliveryError) -> Undelivered {
    Undelivered {
        error,
        may_be_written: false,
    }
}

#[cold]
pub(super) fn note_failure(
    recovery: &mut Option<RecoveryCause>,
    topics: &TopicDirectory,
    ledger: &mut Ledger<RecordMetrics>,
    token: usize,
    report: Undelivered,
) {
    match &report.error {
        DeliveryError::UnknownPartition { topic, .. } => topics.invalidate(topic),
        DeliveryError::Record(_) | DeliveryError::Batch { .. } => topics.discard_limits(),
        DeliveryError::Kafka(_) | DeliveryError::Purged => {}
    }
    recovery
        .get_or_insert_default()
        .enter(ledger, token, report);
}
