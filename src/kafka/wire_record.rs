//! One record in Kafka's wire format, which is used to measure it and to cut it into parts.

use lakekey_core::avro::wire::{put_long, put_sized};
use lakekey_core::enrich::OutputRecord;

use super::ffi::{Header, Record};

/// The first record of a batch, in Kafka's format 2.
pub(super) struct WireRecord(Vec<u8>);

impl WireRecord {
    pub(super) fn new(key: Option<&[u8]>, value: Option<&[u8]>, headers: &[Header<'_>]) -> Self {
        // No attributes, and no deltas from the batch's timestamp and offset.
        let mut body = vec![0; 3];
        put_bytes(&mut body, key);
        put_bytes(&mut body, value);
        put_long(&mut body, headers.len() as i64);
        for (name, value) in headers {
            put_bytes(&mut body, Some(name));
            put_bytes(&mut body, *value);
        }
        let mut record = Vec::new();
        put_bytes(&mut record, Some(&body));
        Self(record)
    }

    /// The record as it would be sent, with the headers that it inherits from `source`.
    pub(super) fn of_output(record: &OutputRecord<'_>, source: &Record<'_>) -> Self {
        let is_kept = |(name, _): &Header<'_>| {
            let removed = record.removed_headers;
            removed.iter().all(|removed| removed.as_bytes() != *name)
        };
        let kept = source.all_headers().filter(is_kept);
        let headers: Vec<_> = kept.chain(added_headers(record)).collect();
        Self::new(record.key, record.value, &headers)
    }

    pub(super) fn from_bytes(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// Returns `None` if the bytes are not a valid record.
    pub(super) fn fields(&self) -> Option<Fields<'_>> {
        let body = take_bytes(&mut &self.0[..])??;
        let rest = &mut body.strip_prefix(&[0; 3])?;
        let key = take_bytes(rest)?;
        let value = take_bytes(rest)?;
        let headers = (0..take_long(rest)?).map(|_| Some((take_bytes(rest)??, take_bytes(rest)?)));
        Some((key, value, headers.collect::<Option<_>>()?))
    }
}

#[inline]
pub(super) fn added_headers<'a>(record: &OutputRecord<'a>) -> impl Iterator<Item = Header<'a>> {
    let added = record.added_headers.iter().flatten();
    added.map(|(name, value)| (name.to_bytes(), Some(*value)))
}

/// A key, a value and headers.
type Fields<'a> = (Option<&'a [u8]>, Option<&'a [u8]>, Vec<Header<'a>>);

fn take_long(input: &mut &[u8]) -> Option<i64> {
    let last = input.iter().take(10).position(|byte| *byte < 0x80)?;
    let groups = input.split_off(..=last)?.iter().rev();
    let zigzag = groups.fold(0, |sum, byte| sum << 7 | u64::from(byte & 0x7f));
    Some((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed())
}

fn take_bytes<'a>(input: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    match take_long(input)? {
        -1 => Some(None),
        length => input.split_off(..length.try_into().ok()?).map(Some),
    }
}

/// Kafka encodes a length as Avro does, as a zigzag varint.
fn put_bytes(out: &mut Vec<u8>, bytes: Option<&[u8]>) {
    match bytes {
        Some(bytes) => put_sized(out, bytes),
        None => put_long(out, -1),
    }
}
