//! Reads changes from Avro, without allocating.

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use super::change::{Change, Event};
use super::debezium::{self, FLAT_OPERATIONS};
use super::form::Form;
use super::placeholders::{self, Placeholder};
use super::projection::Projection;
use crate::avro::{Plan, Row, Schema, Scratch};
use crate::enrich::rejection::{Reason, Rejection};
use crate::hudi::Table;
use crate::value::{ColumnType, Field, Fields, Value};

/// The buffers that one thread reuses from record to record.
#[derive(Default)]
pub(crate) struct ReadBuffers {
    record: Scratch,
    /// A delete is read a second time, for more of its columns.
    delete: RefCell<Scratch>,
}

/// Reads the records of one schema. It is costly to make, so keep it.
pub(crate) struct AvroReader {
    pub schema: Arc<Schema>,
    pub form: Form,
    plan: Plan,
    /// The slot of `op`. A flat row has one only if a transform has added it.
    operation: Option<usize>,
    /// The row of a flat record, or an envelope's `after`.
    after: ImageSlots,
    before: ImageSlots,
    /// The plans of [`Change::with_fields`], indexed by [`Change::is_before`] and compiled on first
    /// use.
    delete_plans: [OnceCell<Plan>; 2],
}

/// The plan's slots for one image of the row: its `before` or its `after`.
#[derive(Clone, Copy, Default)]
struct ImageSlots {
    /// The image as a whole. Only an envelope has that slot.
    whole: usize,
    first_field: usize,
    /// The steps from the record's root to the image.
    depth: usize,
}

impl AvroReader {
    pub(crate) fn new(
        table: &Table,
        schema: &Arc<Schema>,
        form: Form,
        mut projection: Projection,
    ) -> Self {
        let mut after = ImageSlots::default();
        let mut before = ImageSlots::default();
        let operation;
        let paths = if form == Form::Envelope {
            operation = Some(projection.add_to_envelope(vec!["op".into()]));
            let mut paths = projection.in_envelope;
            for (slots, name) in [(&mut after, "after"), (&mut before, "before")] {
                let image = vec![name.to_owned()];
                *slots = ImageSlots {
                    whole: paths.len(),
                    first_field: paths.len() + 1,
                    depth: 1,
                };
                paths.push(image.clone());
                for steps in &projection.in_row {
                    paths.push(debezium::locate(table, schema, &image, steps));
                }
            }
            paths
        } else {
            operation = FLAT_OPERATIONS
                .map(|name| vec![name.to_owned()])
                .into_iter()
                .find(|steps| schema.column(steps).is_some())
                .map(|steps| projection.add_to_row(steps));
            projection.in_row
        };
        Self {
            schema: schema.clone(),
            form,
            plan: Plan::compile_with_bounds(schema, &paths),
            operation,
            after,
            before,
            delete_plans: Default::default(),
        }
    }

    /// An example of each type that the schema allows in a field of the row.
    pub(crate) fn declared(&self, slot: usize) -> Vec<Field<'_>> {
        let fields = self.plan.declared(self.after.first_field + slot);
        fields.into_iter().map(|f| self.after.within(f)).collect()
    }

    pub(crate) fn column_type(&self, slot: usize) -> ColumnType {
        self.plan.column_type(self.after.first_field + slot)
    }

    #[inline(always)]
    pub(crate) fn read<'a>(
        &'a self,
        datum: &'a [u8],
        buffers: &'a mut ReadBuffers,
    ) -> Result<Event<AvroChange<'a>>, Rejection> {
        let mut change = self.read_as_upsert(datum, buffers)?;
        match (self.form, change.operation()) {
            (Form::Heartbeat, _) | (Form::Envelope, Some(b"m")) => return Ok(Event::NoRow),
            (_, Some(b"t")) => return Ok(Event::Truncate),
            (Form::Envelope, Some(b"d")) if change.holds(self.before) => change.is_before = true,
            (Form::Envelope, Some(b"d")) => return Err(debezium::missing_before()),
            (Form::Envelope, _) if !change.holds(self.after) => {
                return Err(debezium::missing_after());
            }
            _ => {}
        }
        Ok(Event::Row(change))
    }

    /// Reads a datum whose operation does not matter, such as a Kafka key.
    #[inline]
    pub(crate) fn read_as_upsert<'a>(
        &'a self,
        datum: &'a [u8],
        buffers: &'a mut ReadBuffers,
    ) -> Result<AvroChange<'a>, Rejection> {
        match self.plan.read(datum, &mut buffers.record) {
            Ok(record) => Ok(AvroChange {
                reader: self,
                datum,
                record,
                is_before: false,
                delete_scratch: &buffers.delete,
            }),
            Err(error) => Err(Rejection::new(Reason::DecodeError, error)),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct AvroChange<'a> {
    reader: &'a AvroReader,
    datum: &'a [u8],
    record: Row<'a>,
    is_before: bool,
    delete_scratch: &'a RefCell<Scratch>,
}

impl AvroChange<'_> {
    /// Whether some value of the record is too large for its logical type.
    pub(crate) fn has_overflow(&self) -> bool {
        self.record.has_out_of_bounds()
    }

    #[inline]
    fn holds(&self, image: ImageSlots) -> bool {
        self.record.get(image.whole).value() == Some(Value::Record)
    }

    #[inline]
    fn slots(&self) -> ImageSlots {
        match self.is_before {
            true => self.reader.before,
            false => self.reader.after,
        }
    }

    #[cold]
    fn find_placeholders(&self) -> Vec<Placeholder<'_>> {
        let AvroReader { schema, form, .. } = self.reader;
        let whole = self.slots().whole;
        let row = match form {
            Form::Envelope => &self.datum[self.record.start(whole)..self.record.end(whole)],
            _ => self.datum,
        };
        match schema.record_at(&form.row()) {
            Some(row_type) => placeholders::columns(schema, row_type, row),
            None => Vec::new(),
        }
    }
}

impl Change for AvroChange<'_> {
    #[inline]
    fn operation(&self) -> Option<&[u8]> {
        Some(match self.record.get(self.reader.operation?).value() {
            Some(Value::String(text)) => text,
            Some(Value::Enum(symbol)) => symbol.as_bytes(),
            _ => b"",
        })
    }

    #[inline]
    fn row(&self) -> impl Fields {
        Image {
            record: &self.record,
            slots: self.slots(),
        }
    }

    #[inline]
    fn is_before(&self) -> bool {
        self.is_before
    }

    #[inline]
    fn earlier(&self) -> Option<Self> {
        let is_update = self.reader.form == Form::Envelope && !self.is_before;
        (is_update && self.holds(self.reader.before)).then_some(Self {
            is_before: true,
            ..*self
        })
    }

    #[inline]
    fn envelope(&self) -> &impl Fields {
        &self.record
    }

    /// The writer never sees the arrays under an update's `before`, so those do not count.
    #[inline]
    fn has_null_item(&self) -> bool {
        let AvroReader { after, before, .. } = self.reader;
        if self.reader.form == Form::Envelope && self.record.get(before.whole).value().is_some() {
            return self
                .record
                .has_null_item_apart_from(after.whole, before.whole);
        }
        self.record.has_null_item()
    }

    #[inline]
    fn placeholders(&self) -> Vec<Placeholder<'_>> {
        match self.record.may_have_placeholder() {
            true => self.find_placeholders(),
            false => Vec::new(),
        }
    }

    fn with_fields<T>(
        &self,
        paths: &[Vec<String>],
        look: impl FnOnce(&dyn Fields) -> Option<T>,
    ) -> Option<T> {
        let plan = self.reader.delete_plans[usize::from(self.is_before)]
            .get_or_init(|| Plan::compile(&self.reader.schema, paths));
        let mut scratch = self.delete_scratch.borrow_mut();
        look(&plan.read(self.datum, &mut scratch).ok()?)
    }
}

/// A row, seen as if it were the whole record.
struct Image<'a> {
    record: &'a Row<'a>,
    slots: ImageSlots,
}

impl Fields for Image<'_> {
    #[inline]
    fn get(&self, slot: usize) -> Field<'_> {
        self.slots
            .within(self.record.get(self.slots.first_field + slot))
    }

    fn column_type(&self, slot: usize) -> ColumnType {
        self.record.column_type(self.slots.first_field + slot)
    }
}

impl ImageSlots {
    /// Counts an absent field's depth from the image, and not from the record's root.
    #[inline]
    fn within(self, mut field: Field<'_>) -> Field<'_> {
        if let Field::Absent { depth } = &mut field {
            *depth = depth.saturating_sub(self.depth);
        }
        field
    }
}
