//! Makes the datum of a delete, in the input's own schema.

use crate::avro::{Edit, NewValue, Schema};
use crate::enrich::read::form::Form;
use crate::hudi::Table;
use crate::value::{Logical, Value};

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
