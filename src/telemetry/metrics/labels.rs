//! The label values that the metrics themselves define.

use lakekey_core::table::Keys;
use strum::{EnumIter, IntoStaticStr};

/// The cause of an outage.
#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Cause {
    Registry,
    Broker,
    Credentials,
    /// The object store that holds the table or the writer's properties.
    Store,
    /// The folder of `[tracking] dir`.
    Disk,
}

impl Cause {
    pub(crate) fn as_str(self) -> &'static str {
        self.into()
    }
}

/// What looks unintended about a delivered record's key or path.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Suspicions(pub(super) [bool; Self::KINDS.len()]);

impl Suspicions {
    pub(super) const KINDS: [&str; 5] = [
        "default_partition",
        "slash_in_value",
        "separator_in_key",
        "null_in_array",
        "unknown_member",
    ];

    pub(crate) fn of(keys: &Keys) -> Self {
        Self([
            keys.default_partition,
            keys.slash_in_value,
            keys.separator_in_key,
            keys.null_in_array,
            keys.unknown_member,
        ])
    }
}
