//! Logs what became of doubtful records, at a limited rate for each reason.

use std::collections::HashMap;
use std::fmt::Display;

use lakekey_core::enrich::Reason;
use lakekey_core::table::Origin;
use lakekey_core::text::printable;

use crate::time::{Moment, Throttle};

#[derive(Default)]
pub(super) struct Warnings(HashMap<Reason, Throttle>);

impl Warnings {
    pub(super) fn warn(
        &mut self,
        what: &str,
        origin: Origin<'_>,
        reason: Reason,
        message: &dyn Display,
        now: Moment,
    ) {
        let Some(suppressed) = self.0.entry(reason).or_default().admit(now.instant) else {
            return;
        };
        let topic = printable(origin.topic, 249);
        let message = printable(&message.to_string(), 600);
        let reason = reason.as_str();
        let partition = origin.partition;
        let offset = origin.offset;
        tracing::warn!(%reason, %topic, partition, offset, suppressed, "{what}: {message}");
    }
}
