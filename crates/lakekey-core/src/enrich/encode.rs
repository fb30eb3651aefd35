//! The shape of the records that are written: key, value, timestamp, headers and partition.

use std::ffi::{CStr, CString};

use super::{
    Enriched, Message, OutputKey, OutputTimestamp, Rejection, Rules, Settings, dead_letter,
};
use crate::avro::wire;
use crate::framing::{Frame, Framing, Part, SchemaRef};
use crate::route::Router;
use crate::table::event_time::BAD_TIMESTAMP_HEADER;

/// A record to write. It inherits the input's headers, in order, and then has those added.
#[derive(Default)]
pub struct OutputRecord<'a> {
    pub partition: u32,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    /// `None` is the current time.
    pub timestamp_ms: Option<i64>,
    /// The input's headers of these names are left out.
    pub removed_headers: &'a [CString],
    pub added_headers: [Option<(&'a CStr, &'a [u8])>; 5],
}

/// The input offset that a keyed row holds.
pub fn offset_in_keyed_row(framing: Framing, message: &Message<'_>) -> Option<i64> {
    let framed = (framing.unframe(message.value?, message.headers, Part::Value)).ok()?;
    let mut space = Vec::new();
    let datum = framed.body.datum(&mut space).ok()?;
    let after_path = wire::skip_sized(datum).and_then(wire::skip_sized).ok()?;
    Some(wire::long(after_path).ok()?.0)
}

/// Builds output records and dead letters.
pub struct Encoder {
    settings: Settings,
    router: Router,
    own_headers: Vec<CString>,
    dead_letter_headers: [CString; 5],
    dead_letter_values: [String; 5],
    /// The latest keyed row, and what names its schema.
    keyed_value: Vec<u8>,
    frame: Frame,
}

impl Encoder {
    pub fn new(rules: &Rules) -> Self {
        let settings = rules.settings().clone();
        let mut own_headers = vec![
            settings.record_key_header.clone(),
            settings.partition_path_header.clone(),
            BAD_TIMESTAMP_HEADER.into(),
        ];
        if settings.keyed.is_some() {
            let of_schema = settings.framing.value_headers().iter();
            own_headers.extend(of_schema.map(|name| CString::from(*name)));
        }
        Self {
            router: rules.router(),
            own_headers,
            keyed_value: Vec::new(),
            frame: Frame::default(),
            dead_letter_headers: dead_letter::HEADERS.map(CString::from),
            dead_letter_values: Default::default(),
            settings,
        }
    }

    /// An encoder of replayed dead letters, which lose the headers that made them so.
    pub fn for_replay(rules: &Rules) -> Self {
        let mut encoder = Self::new(rules);
        (encoder.own_headers).extend_from_slice(&encoder.dead_letter_headers);
        encoder
    }

    /// The record for an output topic of `partitions` partitions. A keyed row needs the `schema`
    /// that was derived from the message's.
    pub fn output<'a>(
        &'a mut self,
        message: &Message<'a>,
        enriched: Enriched<'a>,
        partitions: u32,
        schema: Option<SchemaRef>,
    ) -> OutputRecord<'a> {
        let value = match (enriched, schema) {
            (
                Enriched::Row {
                    keys,
                    body: Some(body),
                    ..
                },
                Some(schema),
            ) => {
                let (framing, input) = (self.settings.framing, message.value.unwrap_or_default());
                let input = framing.unframe(input, message.headers, Part::Value);
                self.frame = framing.frame(schema, input.is_ok_and(|own| own.is_id_in_header));
                let value = &mut self.keyed_value;
                value.clear();
                value.extend_from_slice(self.frame.prefix());
                wire::put_sized(value, keys.record_key.as_bytes());
                wire::put_sized(value, keys.partition_path.as_bytes());
                wire::put_long(value, message.origin.offset);
                value.extend(body.is_deleted.map(u8::from));
                value.extend_from_slice(body.row);
                Some(&value[..])
            }
            _ => message.value,
        };
        let settings = &self.settings;
        let (record_key, path, bad_timestamp) = match enriched {
            Enriched::Row { keys, .. } => (
                Some(&*keys.record_key),
                Some(&*keys.partition_path),
                keys.bad_timestamp.as_ref().map(|bad| bad.reason.as_str()),
            ),
            // A key that is only assumed gets no header.
            Enriched::Tombstone {
                record_key,
                is_computed,
            } => (
                str::from_utf8(record_key).ok().filter(|_| is_computed),
                None,
                None,
            ),
        };
        let address = enriched.address(message.origin.partition);
        OutputRecord {
            partition: self.router.partition(address, partitions),
            key: match settings.key {
                OutputKey::Original => message.key,
                OutputKey::RecordKey => Some(address.record_key),
            },
            value,
            timestamp_ms: match settings.timestamp {
                OutputTimestamp::Input => message.timestamp_ms,
                OutputTimestamp::Now => None,
            },
            removed_headers: &self.own_headers,
            added_headers: [
                Some(&*settings.record_key_header).zip(record_key.map(str::as_bytes)),
                Some(&*settings.partition_path_header).zip(path.map(str::as_bytes)),
                Some(BAD_TIMESTAMP_HEADER).zip(bad_timestamp.map(str::as_bytes)),
                self.frame.header(),
                None,
            ],
        }
    }

    /// The original bytes, with the reason and the origin. It is stamped with the current time, so
    /// that it gets the topic's whole retention.
    pub fn dead_letter<'a>(
        &'a mut self,
        message: &Message<'a>,
        rejection: &Rejection,
        partitions: u32,
    ) -> OutputRecord<'a> {
        self.dead_letter_values = dead_letter::header_values(message.origin, rejection);
        let values = &self.dead_letter_values;
        OutputRecord {
            partition: message.origin.partition.unsigned_abs() % partitions,
            key: message.key,
            value: message.value,
            timestamp_ms: None,
            removed_headers: &self.dead_letter_headers,
            added_headers: std::array::from_fn(|n| {
                Some((dead_letter::HEADERS[n], values[n].as_bytes()))
            }),
        }
    }
}
