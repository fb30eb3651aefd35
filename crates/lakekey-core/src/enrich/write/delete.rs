//! Makes a delete in the input's own schema and format.

use crate::avro::{Edit, NewValue, Schema};
use crate::convert::{Printer, find_member, with_member};
use crate::enrich::read::form::Form;
use crate::enrich::reading::JsonText;
use crate::hudi::Table;
use crate::value::{Logical, Value, steps_of};

/// What a delete is made of.
pub(crate) struct DeleteParts<'a> {
    /// An event for the same row, which gives every other value. Without one they are blank.
    pub event: Option<&'a [u8]>,
    /// New values for columns of the row. The first for a column wins.
    pub in_row: Vec<Edit<'a>>,
    /// New values for fields of an envelope, beside its row.
    pub in_envelope: Vec<Edit<'a>>,
}

impl<'a> DeleteParts<'a> {
    /// `None` if some column cannot hold its new value.
    pub(crate) fn encode(
        mut self,
        table: &'a Table,
        schema: &Schema,
        form: Form,
    ) -> Option<Vec<u8>> {
        let mut datum = Vec::new();
        if form != Form::Envelope {
            let markers = table.delete_markers().iter();
            self.in_row.extend(markers.map(|marker| {
                let value = NewValue::Scalar(marker.value(), Logical::None);
                (&*marker.field, value)
            }));
            schema.edit(schema.root(), self.event, &self.in_row, &mut datum)?;
            return Some(datum);
        }
        let row_type = schema.record_at(&["before".into()])?;
        let image = |name| schema.record_in(self.event?, name);
        let original = image("after").or_else(|| image("before"));
        let original = original.and_then(|(id, fields)| (id == row_type).then_some(fields));
        let mut row = Vec::new();
        schema.edit(row_type, original, &self.in_row, &mut row)?;
        let operation = NewValue::Scalar(Value::String(b"d"), Logical::None);
        let mut edits = vec![
            ("before", NewValue::Record(&row)),
            ("after", NewValue::NULL),
            ("op", operation),
        ];
        edits.extend(self.in_envelope);
        schema.edit(schema.root(), self.event, &edits, &mut datum)?;
        Some(datum)
    }
}

/// The JSON value of a delete's `datum`. An envelope keeps its other members, which its schema may
/// not know, apart from those that `in_envelope` names.
pub(crate) fn as_json<'n>(
    event: JsonText<'_>,
    schema: &Schema,
    form: Form,
    datum: &[u8],
    in_envelope: impl Iterator<Item = &'n str>,
) -> Option<Vec<u8>> {
    let printer = Printer::new(schema, Some(event.converter)).with_required_members(event.types);
    let printed = printer
        .print(schema.root(), datum)?
        .to_string()
        .into_bytes();
    let mut payload = printed.clone();
    if form == Form::Envelope && !event.payload.is_empty() {
        payload = event.payload.into();
        for name in ["before", "after", "op"].into_iter().chain(in_envelope) {
            let steps = steps_of(name);
            payload = with_member(&payload, &steps, &printed[find_member(&printed, &steps)?])?;
        }
    }
    let [head, tail] = event.wrapper;
    Some([head, &payload, tail].concat())
}
