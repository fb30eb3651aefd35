//! Puts corrected values into a record, and leaves every other byte as it is.

use crate::avro::Schema;
use crate::avro::schema::TypeId;
use crate::convert::{Converter, Printer, locate, with_member};
use crate::enrich::mend_rule::Mend;
use crate::enrich::reading::Reading;
use crate::json::Json;

/// One corrected value.
pub(crate) struct Edit {
    pub mend: Mend,
    /// The field's name in the header.
    pub name: String,
    /// From the record's root to the field.
    pub steps: Vec<String>,
    pub kind: TypeId,
    /// The new value as Avro encodes it.
    pub bytes: Vec<u8>,
    pub original: Json<'static>,
}

pub(crate) fn in_avro(schema: &Schema, datum: &[u8], edits: &[Edit]) -> Option<Vec<u8>> {
    edits.iter().try_fold(datum.to_vec(), |mut datum, edit| {
        let (_, place) = locate(schema, &datum, &edit.steps)?;
        datum.splice(place, edit.bytes.iter().copied());
        Some(datum)
    })
}

pub(crate) fn in_json(
    schema: &Schema,
    converter: Converter,
    payload: &[u8],
    edits: &[Edit],
) -> Option<Vec<u8>> {
    edits.iter().try_fold(payload.to_vec(), |payload, edit| {
        let value = Printer::new(schema, Some(converter)).print(edit.kind, &edit.bytes)?;
        with_member(&payload, &edit.steps, value.to_string().as_bytes())
    })
}

impl Reading {
    /// Notes that the record was mended. `value` is its corrected Kafka value.
    pub(crate) fn note_edits(&mut self, edits: Vec<Edit>, value: Vec<u8>) {
        self.mends = edits.iter().map(|edit| edit.mend).collect();
        self.mends.sort_unstable();
        self.mends.dedup();
        let originals = edits
            .into_iter()
            .map(|edit| (edit.name.into(), edit.original));
        self.header = Json::Object(originals.collect()).to_string();
        self.mended_value = value;
    }
}
