//! Whether a rejected record becomes a dead letter, goes on without one, or stops the run.

use std::sync::Arc;

use lakekey_core::enrich::{OnBad, Reason, Rejection, Rules};
use lakekey_core::route::Routing;
use lakekey_core::text::printable;

use super::halts::halt;
use super::task::Task;
use crate::error::Error;
use crate::halt::HaltCause;
use crate::kafka::Produce;
use crate::pipeline::worker::permits::Permits;

pub(super) struct DeadLetterPolicy {
    topic: Option<String>,
    pub on_bad_timestamp: OnBad,
    /// Whether the user routes by record key, although the index needs a delete's path.
    is_routed_by_key: bool,
    permits: Arc<Permits>,
}

/// What becomes of a record's dead letter.
pub(super) enum Ruling<'a> {
    WriteTo(&'a str),
    /// There is no dead-letter topic, and the record's other writes are sent with a warning.
    Warn,
    /// There is no dead-letter topic, and `lakekey resume` has allowed the record to be skipped.
    Resumed,
}

impl DeadLetterPolicy {
    pub(super) fn new(rules: &Rules, topic: Option<String>, permits: Arc<Permits>) -> Self {
        Self {
            topic,
            on_bad_timestamp: rules.settings().policy.on_bad,
            is_routed_by_key: rules.router().routing == Routing::RecordKey
                && rules.table().deletes_by_path(),
            permits,
        }
    }

    /// `has_output` tells whether the record goes to the output as well. An error ends the run.
    pub(super) fn rule<P: Produce>(
        &self,
        task: &mut Task<'_, '_, P>,
        rejection: &Rejection,
        has_output: bool,
    ) -> Result<Ruling<'_>, Error> {
        // A delete that is routed by key stays in order with its row, so it need not end the run.
        if has_output && self.is_routed_by_key && self.topic.is_none() {
            return Ok(Ruling::Warn);
        }
        let origin = task.source.origin;
        let stop = |why: &str, cause| {
            let message = printable(&rejection.to_string(), 600);
            let reason = rejection.reason.as_str();
            halt(origin, format!("{message} ({reason}). {why}"), cause)
        };
        let is_resumed = self.permits.passes(origin);
        if matches!(rejection.reason, Reason::Timestamp(_))
            && self.on_bad_timestamp == OnBad::Fail
            && !is_resumed
        {
            return Err(stop(
                "[timestamps] on_bad is \"fail\"",
                HaltCause::BadRecord,
            ));
        }
        let topic = match &self.topic {
            Some(topic) => topic,
            None if is_resumed => return Ok(Ruling::Resumed),
            None => {
                let advice = "Add a [dead_letter] topic to carry on past such records";
                return Err(stop(advice, HaltCause::BadRecord));
            }
        };
        if self.permits.is_exempt_from_breaker(origin) {
            task.output.breaker.reset();
        } else if !task.retry.is_counted_bad
            && let Err(limit) = task.output.breaker.admit_bad()
        {
            let why = format!("The circuit breaker tripped: {limit}");
            return Err(stop(&why, HaltCause::Breaker));
        }
        Ok(Ruling::WriteTo(topic))
    }
}
