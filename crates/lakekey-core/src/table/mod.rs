//! What a table format makes of a row: its record key, partition path and bucket.

pub mod event_time;
pub mod hudi;
pub mod stored;

use event_time::BadTimestamp;

/// Where in Kafka a record was first read.
#[derive(Debug, Clone, Copy)]
pub struct Origin<'a> {
    pub topic: &'a str,
    pub partition: i32,
    pub offset: i64,
}

/// The result for one record. Reuse it, and its strings stop allocating.
#[derive(Debug, Clone, Default)]
pub struct Keys {
    pub record_key: String,
    pub partition_path: String,
    pub bucket: Option<u32>,
    /// The first timestamp field that is not bad.
    pub event_time_ms: Option<i64>,
    /// A timestamp that is bad, although Hudi gives it a path.
    pub bad_timestamp: Option<BadTimestamp>,
    /// An implausible date or time in a partition field that Hudi takes as it stands.
    pub implausible_date: Option<BadTimestamp>,
    /// A partition value was null, empty or absent.
    pub default_partition: bool,
    /// A partition value's own `/` made extra levels.
    pub slash_in_value: bool,
    /// A value of a composite key holds `,`.
    pub separator_in_key: bool,
    /// A partition value is what Debezium writes for a column that the database did not log.
    pub unavailable_value: bool,
    /// An array of the row holds a null, which the writer cannot store.
    pub null_in_array: bool,
}

impl Keys {
    /// Whichever time in the path counts as a bad timestamp.
    pub fn bad_time(&self) -> Option<&BadTimestamp> {
        self.bad_timestamp
            .as_ref()
            .or(self.implausible_date.as_ref())
    }

    fn clear(&mut self) {
        self.record_key.clear();
        self.partition_path.clear();
        self.bucket = None;
        self.event_time_ms = None;
        self.bad_timestamp = None;
        self.default_partition = false;
        self.slash_in_value = false;
        self.separator_in_key = false;
        self.implausible_date = None;
        self.unavailable_value = false;
        self.null_in_array = false;
    }
}
