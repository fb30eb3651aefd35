//! The shape of the records that are written: key, value, timestamp, headers and partition.

use std::ffi::{CStr, CString};

use crate::avro::wire;
use crate::enrich::dead_letter;
use crate::enrich::message::Message;
use crate::enrich::rejection::Rejection;
use crate::enrich::rules::Rules;
use crate::enrich::settings::{EnrichSettings, OutputKey, OutputTimestamp};
use crate::enrich::verdict::{KeyedBody, OutputRow};
use crate::framing::{Frame, Framing, Part, SchemaRef};
use crate::route::Router;
use crate::table::Keys;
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
    pub added_headers: [Option<(&'a CStr, &'a [u8])>; 7],
}

/// The parts of a keyed row that do not come from the input's value.
#[derive(Clone, Copy)]
pub struct KeyedHead {
    /// The schema that was derived from the input's.
    pub schema: SchemaRef,
    /// The value of its offset field.
    pub offset: i64,
}

/// The input offset that a keyed row holds.
pub fn offset_in_keyed_row(framing: Framing, message: &Message<'_>) -> Option<i64> {
    let framed = framing
        .unframe(message.value?, message.headers, Part::Value)
        .ok()?;
    let mut buffers = Vec::new();
    let datum = framed.body.datum(&mut buffers).ok()?;
    let after_path = wire::skip_sized(datum).and_then(wire::skip_sized).ok()?;
    Some(wire::long(after_path).ok()?.0)
}

/// Builds output records and dead letters.
pub struct Encoder {
    settings: EnrichSettings,
    router: Router,
    own_headers: Vec<CString>,
    dead_letter_headers: [CString; 7],
    dead_letter_values: [Option<String>; 7],
    /// The latest keyed row. `frame` holds the prefix or the header with its schema id.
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

    /// An encoder for a replay, which removes the dead-letter headers from what it forwards.
    pub fn for_replay(rules: &Rules) -> Self {
        let mut encoder = Self::new(rules);
        encoder
            .own_headers
            .extend_from_slice(&encoder.dead_letter_headers);
        encoder
    }

    /// The record for an output topic of `partitions` partitions.
    pub fn output<'a>(
        &'a mut self,
        message: &Message<'a>,
        row: OutputRow<'a>,
        partitions: u32,
        keyed: Option<KeyedHead>,
        now_ms: i64,
    ) -> OutputRecord<'a> {
        let mut value = message.value;
        if let OutputRow::Row { keys, body, .. } = row
            && let (Some(body), Some(head)) = (body, keyed)
        {
            self.encode_keyed_row(keys, body, head);
            value = Some(&self.keyed_value);
        }
        let mut schema_header = self.frame.header();
        if let OutputRow::Row {
            value: Some(new), ..
        } = row
        {
            value = Some(&new.bytes);
            // Any other record has that header already.
            schema_header = new.frame.header().filter(|_| message.value.is_none());
        }
        let settings = &self.settings;
        let (record_key, path, bad_timestamp) = match row {
            OutputRow::Row { keys, .. } => (
                Some(&*keys.record_key),
                Some(&*keys.partition_path),
                keys.bad_timestamp.as_ref().map(|bad| bad.reason.as_str()),
            ),
            // A Kafka key that was taken as the record key unchecked gets no header.
            OutputRow::Tombstone {
                record_key,
                is_computed,
            } => (
                str::from_utf8(record_key).ok().filter(|_| is_computed),
                None,
                None,
            ),
        };
        let address = row.address(message.origin.partition);
        OutputRecord {
            partition: self.router.partition(address, partitions),
            key: match settings.key {
                OutputKey::Original => message.key,
                OutputKey::RecordKey => Some(address.record_key),
            },
            value,
            timestamp_ms: match settings.timestamp {
                // A broker refuses a time that is far ahead of its own.
                OutputTimestamp::Input => message.timestamp_ms.filter(|ms| *ms <= now_ms),
                OutputTimestamp::Now => None,
            },
            removed_headers: &self.own_headers,
            added_headers: [
                Some(&*settings.record_key_header).zip(record_key.map(str::as_bytes)),
                Some(&*settings.partition_path_header).zip(path.map(str::as_bytes)),
                Some(BAD_TIMESTAMP_HEADER).zip(bad_timestamp.map(str::as_bytes)),
                schema_header,
                None,
                None,
                None,
            ],
        }
    }

    /// Fills `keyed_value` and `frame`.
    #[inline]
    fn encode_keyed_row(&mut self, keys: &Keys, body: KeyedBody<'_>, head: KeyedHead) {
        let is_in_header = body.input_schema.is_some_and(|place| place.is_in_header);
        self.frame = self.settings.framing.frame(head.schema, is_in_header);
        let value = &mut self.keyed_value;
        value.clear();
        value.extend_from_slice(self.frame.prefix());
        wire::put_sized(value, keys.record_key.as_bytes());
        wire::put_sized(value, keys.partition_path.as_bytes());
        wire::put_long(value, head.offset);
        value.extend(body.is_deleted.map(u8::from));
        value.extend_from_slice(body.row);
    }

    /// The original bytes, with headers for the reason and the origin. It is stamped with the
    /// current time, so that it gets the topic's whole retention.
    pub fn dead_letter<'a>(
        &'a mut self,
        message: &Message<'a>,
        rejection: &Rejection,
        partitions: u32,
        offset_base: i64,
    ) -> OutputRecord<'a> {
        self.dead_letter_values = dead_letter::header_values(message, rejection, offset_base);
        let values = &self.dead_letter_values;
        OutputRecord {
            partition: message.origin.partition.unsigned_abs() % partitions,
            key: message.key,
            value: message.value,
            timestamp_ms: None,
            removed_headers: &self.dead_letter_headers,
            added_headers: std::array::from_fn(|n| {
                Some((dead_letter::HEADERS[n], values[n].as_ref()?.as_bytes()))
            }),
        }
    }
}
