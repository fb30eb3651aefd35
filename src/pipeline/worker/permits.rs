//! The records that `lakekey resume` has allowed a run to get past.

use std::collections::BTreeMap;

use lakekey_core::table::Origin;

use crate::contract::state::Permit;

/// By input topic.
#[derive(Default)]
pub(crate) struct Permits(pub BTreeMap<String, Permit>);

impl Permits {
    /// Whether the record has stopped a run before, and is not to stop this one.
    pub(crate) fn passes(&self, origin: Origin<'_>) -> bool {
        let permit = self.0.get(origin.topic);
        permit.and_then(|p| p.records.get(&origin.partition)) == Some(&origin.offset)
    }

    pub(crate) fn is_exempt_from_breaker(&self, origin: Origin<'_>) -> bool {
        let permit = self.0.get(origin.topic);
        permit.and_then(|p| p.bad_records_before.get(&origin.partition)) > Some(&origin.offset)
    }
}
