//! A record that is kept to be sent later, and outlives the one that it was made from.

use lakekey_core::enrich::OutputRecord;

use super::record::{Headers, Record};

/// Its bytes lie end to end in a space that it shares with its partition's other records.
pub(crate) struct ParkedRecord {
    start: usize,
    key_length: Option<u32>,
    value_length: Option<u32>,
    timestamp_ms: Option<i64>,
    inherited: Option<Headers>,
    /// After the key and the value come this many headers, each part behind its length.
    added: u8,
}

impl ParkedRecord {
    #[inline]
    pub(in crate::kafka) fn new(
        record: &OutputRecord<'_>,
        source: &Record<'_>,
        space: &mut Vec<u8>,
    ) -> Self {
        let start = space.len();
        space.extend_from_slice(record.key.unwrap_or_default());
        space.extend_from_slice(record.value.unwrap_or_default());
        let mut added = 0;
        for (name, value) in record.added_headers.iter().flatten() {
            for part in [name.to_bytes(), value] {
                space.extend_from_slice(&length(part).to_ne_bytes());
                space.extend_from_slice(part);
            }
            added += 1;
        }
        Self {
            start,
            key_length: record.key.map(length),
            value_length: record.value.map(length),
            timestamp_ms: record.timestamp_ms,
            inherited: Headers::inherit(source, record.removed_headers),
            added,
        }
    }

    /// The record without its headers, and all of those.
    #[inline]
    pub(super) fn unpack<'a>(
        &self,
        partition: u32,
        space: &'a [u8],
    ) -> (OutputRecord<'a>, Headers) {
        let mut rest = &space[self.start..];
        let mut take = |length: u32| {
            (rest.split_off(..length as usize)).expect("it is the record's own space")
        };
        let record = OutputRecord {
            partition,
            key: self.key_length.map(&mut take),
            value: self.value_length.map(&mut take),
            timestamp_ms: self.timestamp_ms,
            ..OutputRecord::default()
        };
        let mut sized = || {
            let length = take(4).try_into().expect("four bytes");
            take(u32::from_ne_bytes(length))
        };
        let mut headers = (self.inherited.as_ref()).map_or_else(Headers::new, Headers::copy);
        for _ in 0..self.added {
            headers.add(sized(), sized());
        }
        (record, headers)
    }
}

fn length(bytes: &[u8]) -> u32 {
    u32::try_from(bytes.len()).expect("Kafka's lengths have 31 bits")
}
