//! A record as the key generator sees it, after the writer has made a row of it.

use super::context::{RowField, WriterContext};
use super::{flink, spark};
use crate::hudi::keygen::error::KeyError;
use crate::hudi::keygen::field_formatter::FieldFormatter;
use crate::hudi::keygen::partition_path::PartitionPath;
use crate::hudi::keygen::record_key::RecordKey;
use crate::hudi::options::keygen_type::KeyGeneratorType;
use crate::hudi::options::mode::KeyGenMode;
use crate::hudi::options::setup::Setup;
use crate::hudi::options::slots::{Role, WantedField};
use crate::table::event_time::Window;
use crate::table::{Keys, Origin};
use crate::value::{ColumnType, Field, Fields, Logical, Shape, Value};

pub(crate) struct WriterView {
    pub context: WriterContext,
    slots: Vec<WantedField>,
    avro_formatter: FieldFormatter,
    row_formatter: FieldFormatter,
}

impl WriterView {
    /// `None` if the writer passes records to the key generator unchanged.
    pub(crate) fn new(
        kind: KeyGeneratorType,
        path: &PartitionPath,
        setup: &mut Setup<'_>,
    ) -> Result<Option<Box<Self>>, String> {
        if setup.mode == KeyGenMode::Direct {
            return Ok(None);
        }
        let context = WriterContext::new(kind, path, setup)?;
        let row_formatter = match context.mode.is_flink() {
            true => FieldFormatter::for_flink_rows(),
            false => FieldFormatter::for_spark_rows(context.jvm_zone.clone()),
        };
        Ok(Some(Box::new(Self {
            context,
            slots: setup.slots.to_vec(),
            avro_formatter: FieldFormatter::new(setup),
            row_formatter,
        })))
    }

    /// Appends the key and the path, as the writer's generator makes them.
    #[inline(never)]
    pub(crate) fn push(
        &self,
        (key, path): (&RecordKey, &PartitionPath),
        fields: &impl Fields,
        origin: Origin<'_>,
        window: Window,
        out: &mut Keys,
    ) -> Result<(), KeyError> {
        let check = |of_key: bool| {
            let mut slots = (0..self.slots.len())
                .filter(|slot| (self.slots[*slot].role == Role::Key) == of_key);
            slots.try_for_each(|slot| {
                let column = fields.column_type(slot);
                match self.is_unchanged(column, &fields.get(slot)) {
                    true => Ok(()),
                    false => self.convert(slot, column, fields.get(slot)).map(drop),
                }
            })
        };
        let converted = &ConvertedFields { view: self, fields };
        check(true)?;
        key.push(converted, origin, self.formatter(Role::Key), out)
            .inspect_err(|_| out.record_key.clear())?;
        check(false)?;
        let first = path.segments.first();
        let chosen = first.and_then(|first| {
            self.context
                .factory_path(fields.column_type(first.slot.index))
        });
        chosen
            .unwrap_or(path)
            .push(converted, window, self.formatter(Role::Partition), out)
    }

    pub(crate) fn formatter(&self, role: Role) -> &FieldFormatter {
        match self.context.reads_row(role) {
            true => &self.row_formatter,
            false => &self.avro_formatter,
        }
    }

    /// A fast check for the commonest case, in which [`Self::convert`] would change nothing.
    #[inline(always)]
    fn is_unchanged(&self, column: ColumnType, field: &Field<'_>) -> bool {
        self.context.mode == KeyGenMode::SparkAvro
            && matches!(column, ColumnType::Plain(Logical::None))
            && matches!(
                field,
                Field::Found {
                    value: Value::String(_) | Value::Long(_),
                    logical: Logical::None,
                    shape: Shape::Plain
                }
            )
    }

    /// The field as the key generator gets it, or the reason why the writer has no key for it.
    pub(crate) fn convert<'a>(
        &self,
        slot: usize,
        column: ColumnType,
        field: Field<'a>,
    ) -> Result<Field<'a>, KeyError> {
        let WantedField { name, role, .. } = &self.slots[slot];
        let input = RowField {
            name,
            role: *role,
            column,
            field,
        };
        match self.context.mode {
            KeyGenMode::Direct => Ok(field),
            KeyGenMode::Transformer => spark::through_transformer(&self.context, input),
            KeyGenMode::SparkAvro | KeyGenMode::SparkRows => spark::convert(&self.context, input),
            KeyGenMode::FlinkAvro | KeyGenMode::FlinkRows | KeyGenMode::FlinkEither => {
                flink::convert(&self.context, input)
            }
        }
    }
}

/// Converts fields as they are read. Conversion cannot fail, since the caller has tried each field.
struct ConvertedFields<'a, F> {
    view: &'a WriterView,
    fields: &'a F,
}

impl<F: Fields> Fields for ConvertedFields<'_, F> {
    #[inline(always)]
    fn get(&self, slot: usize) -> Field<'_> {
        let column = self.column_type(slot);
        let field = self.fields.get(slot);
        match self.view.is_unchanged(column, &field) {
            true => field,
            false => self.view.convert(slot, column, field).unwrap_or(field),
        }
    }

    fn column_type(&self, slot: usize) -> ColumnType {
        self.fields.column_type(slot)
    }
}
