//! Notes why deliveries failed, for the attempt after the rewind.

use lakekey_core::table::Origin;

use crate::error::Error;
use crate::kafka::{BatchSize, DeliveryError, KafkaError, Undelivered};
use crate::pipeline::worker::ledger::Ledger;
use crate::telemetry::metrics::{Outcome, RecordMetrics};
use std::time::{Duration, Instant};

/// The topic's limit may be unreadable, so each refusal of a dead letter makes its parts four times
/// smaller. After this many refusals, size is not the cause.
pub(super) const MAX_REFUSALS: u8 = 4;

/// When batches that were made smaller are tried at their full size again. Each try that fails
/// doubles the wait for the next.
#[derive(Default)]
pub(super) struct Regrowth {
    due_at: Option<Instant>,
    tries: u32,
}

impl Regrowth {
    const FIRST_WAIT: Duration = Duration::from_secs(300);

    pub(super) fn note_shrinking(&mut self, now: Instant) {
        self.due_at = Some(now + Self::FIRST_WAIT * (1 << self.tries.min(8)));
    }

    /// True once for each shrinking.
    pub(super) fn take_due(&mut self, now: Instant) -> bool {
        let is_due = self.due_at.take_if(|at| now >= *at).is_some();
        self.tries += u32::from(is_due);
        is_due
    }
}

/// Why the producer has to be replaced.
#[derive(Default)]
pub(crate) struct RecoveryCause {
    pub error: Option<KafkaError>,
    /// Whether a refused record or a changed topic is the cause, so that there is no outage to wait
    /// out.
    pub is_explained: bool,
    pub batches: BatchSize,
    /// Set if even a dead letter was refused, which ends the run.
    pub fatal: Option<Error>,
}

impl RecoveryCause {
    /// Enters a failed delivery in the ledger, with what it says about the record.
    #[cold]
    pub(super) fn enter(
        &mut self,
        ledger: &mut Ledger<RecordMetrics>,
        token: usize,
        report: Undelivered,
    ) {
        let outcome = ledger.payload(token).map(|metrics| metrics.outcome);
        let is_letter = matches!(outcome, Some(Outcome::DeadLettered(_)));
        let mut is_final = false;
        let failed = ledger.fail(token, |retry| {
            retry.may_be_written |= report.may_be_written;
            match &report.error {
                DeliveryError::Record(_) if is_letter => {
                    retry.letter_refusals = retry.letter_refusals.saturating_add(1);
                    is_final = retry.letter_refusals > MAX_REFUSALS;
                }
                DeliveryError::Record(why) => {
                    retry.refusal = Some(format!("the broker refused the record: {why}"));
                }
                DeliveryError::Batch { .. } => retry.must_send_alone = true,
                _ => {}
            }
        });
        match report.error {
            // No record is to blame, so an operator has to see to the topic.
            DeliveryError::Record(why)
            | DeliveryError::Batch {
                message: why,
                is_too_large: false,
            } if matches!(outcome, Some(Outcome::State)) => {
                let why = format!("the state topic refuses its records: {why}");
                self.error.get_or_insert(KafkaError::transient(why));
            }
            DeliveryError::Record(why) => {
                self.is_explained = true;
                if let Some((partition, offset, _)) = failed.filter(|_| is_final) {
                    let origin = Origin {
                        topic: &partition.topic,
                        partition: partition.number,
                        offset,
                    };
                    let why = format!(
                        "even its dead letter was refused, whole and in parts: {why}. Give the \
                         dead-letter topic a max.message.bytes of at least 10000, and no compaction"
                    );
                    self.fatal.get_or_insert(stopped_at(origin, &why));
                }
            }
            DeliveryError::Batch { is_too_large, .. } => {
                self.is_explained = true;
                if is_too_large {
                    self.batches = BatchSize::Smaller;
                }
            }
            DeliveryError::Purged => {}
            error @ DeliveryError::UnknownPartition { .. } => {
                self.error
                    .get_or_insert(KafkaError::transient(error.to_string()));
            }
            DeliveryError::Kafka(error) => drop(self.error.get_or_insert(error)),
        }
    }
}

/// Ends the run at a record that cannot be kept.
pub(crate) fn stopped_at(origin: Origin<'_>, why: &str) -> Error {
    let Origin {
        topic,
        partition,
        offset,
    } = origin;
    Error::Failed(format!(
        "stopped at topic {topic} partition {partition} offset {offset}: {why}"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn full_batches_are_tried_again_ever_more_seldom() {
        let start = Instant::now();
        let at = |minutes: u64| start + Duration::from_secs(60 * minutes);
        let mut regrowth = Regrowth::default();
        assert!(!regrowth.take_due(at(100)));
        regrowth.note_shrinking(at(0));
        assert_eq!(
            [4, 5, 6].map(|m| regrowth.take_due(at(m))),
            [false, true, false]
        );
        regrowth.note_shrinking(at(10));
        assert_eq!([19, 20].map(|m| regrowth.take_due(at(m))), [false, true]);
    }
}
