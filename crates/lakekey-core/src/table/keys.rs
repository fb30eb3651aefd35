//! The record key, partition path and bucket of one record.

use super::event_time::BadTimestamp;

/// The key generator's result for one record. Reusing it avoids allocating its strings again.
#[derive(Debug, Clone, Default)]
pub struct Keys {
    pub record_key: String,
    pub partition_path: String,
    pub bucket: Option<u32>,
    /// The first timestamp field that is not bad.
    pub event_time_ms: Option<i64>,
    /// The row's first ordering value that is a `long`.
    pub ordering_number: Option<i64>,
    /// A timestamp that is bad, although Hudi gives it a path.
    pub bad_timestamp: Option<BadTimestamp>,
    /// An implausible date or time in a partition field that Hudi does not format.
    pub implausible_date: Option<BadTimestamp>,
    /// A partition value was null, empty or absent.
    pub default_partition: bool,
    /// A partition value contains `/`, which adds levels to the path.
    pub slash_in_value: bool,
    /// A value of a composite key holds `,`.
    pub separator_in_key: bool,
    /// An array of the row holds a null, which the writer cannot store.
    pub null_in_array: bool,
    /// The JSON has a member that its schema lacks, and that the writer drops.
    pub unknown_member: bool,
}

impl Keys {
    /// Whichever time in the path counts as a bad timestamp.
    pub fn bad_time(&self) -> Option<&BadTimestamp> {
        self.bad_timestamp
            .as_ref()
            .or(self.implausible_date.as_ref())
    }

    #[inline(always)]
    pub(crate) fn clear(&mut self) {
        self.record_key.clear();
        self.partition_path.clear();
        self.bucket = None;
        self.event_time_ms = None;
        self.ordering_number = None;
        self.bad_timestamp = None;
        self.default_partition = false;
        self.slash_in_value = false;
        self.separator_in_key = false;
        self.implausible_date = None;
        self.null_in_array = false;
        self.unknown_member = false;
    }
}
