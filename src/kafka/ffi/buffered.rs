//! A copy of an output record that is sent later, and so outlives its input record.

use lakekey_core::enrich::OutputRecord;
use rdkafka::error::RDKafkaErrorCode as Code;

use super::record::{Headers, Record};

/// The record's bytes are in a buffer that it shares with its partition's other records.
pub(crate) struct BufferedRecord {
    key_length: Option<u32>,
    value_length: Option<u32>,
    timestamp_ms: Option<i64>,
    headers: Option<Headers>,
    /// How many headers follow the key and the value in the buffer. Each name and each value is
    /// prefixed by its length.
    added: u8,
}

impl BufferedRecord {
    #[inline]
    pub(crate) fn new(
        record: &OutputRecord<'_>,
        source: &Record<'_>,
        buffer: &mut Vec<u8>,
    ) -> Self {
        buffer.extend_from_slice(record.key.unwrap_or_default());
        buffer.extend_from_slice(record.value.unwrap_or_default());
        let mut added = 0;
        for (name, value) in record.added_headers.iter().flatten() {
            for part in [name.to_bytes(), value] {
                buffer.extend_from_slice(&length(part).to_ne_bytes());
                buffer.extend_from_slice(part);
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

    /// Passes the record and its headers to `send`. If that fails, keeps the headers for a retry.
    #[inline]
    pub(super) fn try_send(
        &mut self,
        partition: u32,
        mut rest: &[u8],
        send: impl FnOnce(&OutputRecord<'_>, Headers) -> Result<(), (Code, Headers)>,
    ) -> Result<(), Code> {
        let mut take = |length: u32| {
            rest.split_off(..length as usize)
                .expect("the buffer holds the whole record")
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
