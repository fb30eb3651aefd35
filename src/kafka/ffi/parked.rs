//! A record that is kept to be sent later, and outlives the one that it was made from.

use lakekey_core::enrich::OutputRecord;
use rdkafka::error::RDKafkaErrorCode as Code;

use super::record::{Headers, Record};

/// Its bytes lie end to end in a space that it shares with its partition's other records.
pub(crate) struct ParkedRecord {
    key_length: Option<u32>,
    value_length: Option<u32>,
    timestamp_ms: Option<i64>,
    headers: Option<Headers>,
    /// After the key and the value come this many more headers, each part behind its length.
    added: u8,
}

impl ParkedRecord {
    #[inline]
    pub(in crate::kafka) fn new(
        record: &OutputRecord<'_>,
        source: &Record<'_>,
        space: &mut Vec<u8>,
    ) -> Self {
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
            key_length: record.key.map(length),
            value_length: record.value.map(length),
            timestamp_ms: record.timestamp_ms,
            headers: Headers::inherit(source, record.removed_headers),
            added,
        }
    }

    /// Gives `send` the record and all its headers. If they come back, they are kept for next time.
    #[inline]
    pub(super) fn offer(
        &mut self,
        partition: u32,
        mut rest: &[u8],
        send: impl FnOnce(&OutputRecord<'_>, Headers) -> Result<(), (Code, Headers)>,
    ) -> Result<(), Code> {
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
        let mut headers = self.headers.take().unwrap_or_else(Headers::new);
        for _ in 0..std::mem::take(&mut self.added) {
            headers.add(sized(), sized());
        }
        send(&record, headers).map_err(|(code, headers)| {
            self.headers = Some(headers);
            code
        })
    }
}

fn length(bytes: &[u8]) -> u32 {
    u32::try_from(bytes.len()).expect("Kafka's lengths have 31 bits")
}
