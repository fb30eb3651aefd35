//! The shape of the records that are written: key, value, timestamp, headers and partition.

use std::ffi::{CStr, CString};

use super::json_row::{self, JsonRow, JsonRowWriter};
use crate::avro::wire;
use crate::convert::JsonTypes;
use crate::enrich::dead_letter;
use crate::enrich::mend_rule::MENDED_HEADER;
use crate::enrich::message::Message;
use crate::enrich::rejection::Rejection;
use crate::enrich::rules::Rules;
use crate::enrich::settings::{ColumnTypes, EnrichSettings, OutputKey, OutputTimestamp};
use crate::enrich::verdict::{KeyedBody, OutputRow};
use crate::framing::{Frame, Part, SchemaRef};
use crate::route::Router;
use crate::table::Keys;
use crate::table::event_time::BAD_TIMESTAMP_HEADER;

/// The Avro schema of a keyed row in JSON.
const ROW_SCHEMA_HEADER: &CStr = c"lakekey.row_schema";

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
pub fn offset_in_keyed_row(settings: &EnrichSettings, message: &Message<'_>) -> Option<i64> {
    if settings.is_json() {
        return json_row::offset_in(settings, message.value?);
    }
    let framed = settings
        .framing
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
    json_rows: Option<JsonRowWriter>,
    /// The latest embedded schema's id, and the schema of its keyed rows.
    row_schema: Option<(SchemaRef, String)>,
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
        own_headers.extend((settings.types == ColumnTypes::Sql).then(|| ROW_SCHEMA_HEADER.into()));
        own_headers.extend(rules.mends().then(|| MENDED_HEADER.into()));
        Self {
            json_rows: JsonRowWriter::new(&settings),
            row_schema: None,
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
        let mut mended = None;
        let mut has_row_schema = false;
        if let OutputRow::Row {
            keys,
            schema,
            is_delete,
            body,
            reading,
            ..
        } = row
        {
            if let Some(reading) = reading {
                value = value.map(|original| reading.value(original));
                mended = reading.header();
            }
            if let (Some(body), Some(head)) = (body, keyed) {
                match (
                    reading,
                    reading.and_then(|r| r.json.as_ref()),
                    &self.json_rows,
                ) {
                    (Some(reading), Some(layout), Some(writer)) => {
                        let offset = head.offset;
                        let row = JsonRow {
                            keys,
                            offset,
                            is_delete,
                            schema,
                            body,
                            reading,
                            layout,
                        };
                        writer.write(
                            message.value.unwrap_or_default(),
                            &row,
                            &mut self.keyed_value,
                        );
                        has_row_schema = self.note_row_schema(layout.embedded.as_deref());
                    }
                    _ => self.encode_keyed_row(keys, body, head),
                }
                value = Some(&self.keyed_value);
            }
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
                Some(MENDED_HEADER).zip(mended),
                (self.row_schema.as_ref().filter(|_| has_row_schema))
                    .map(|(_, text)| (ROW_SCHEMA_HEADER, text.as_bytes())),
                None,
            ],
        }
    }

    /// Whether the row is to carry `row_schema`. No registry tells its writer of a new column.
    fn note_row_schema(&mut self, embedded: Option<&JsonTypes>) -> bool {
        let Some(types) = embedded.filter(|_| self.settings.types == ColumnTypes::Sql) else {
            return false;
        };
        if self
            .row_schema
            .as_ref()
            .is_none_or(|(id, _)| *id != types.id)
        {
            self.row_schema = Some(types.id).zip(self.settings.keyed_json_schema(types).ok());
        }
        true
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
        if let Some(letter) = body.operation {
            wire::put_sized(value, &[letter]);
        }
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
