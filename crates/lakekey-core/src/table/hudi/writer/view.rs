//! A record as the key generator sees it, after the writer has made a row of it.

use super::flink_setup::Factory;
use super::{Route, flink, spark};
use crate::java::zone::JdkZone;
use crate::table::event_time::{Unit, Window};
use crate::table::hudi::choice::Kind;
use crate::table::hudi::field::{FieldText, type_name, unsupported};
use crate::table::hudi::options::LOGICAL_TIMESTAMPS;
use crate::table::hudi::partition_path::PartitionPath;
use crate::table::hudi::record_key::RecordKey;
use crate::table::hudi::release::Release;
use crate::table::hudi::timestamp::Input;
use crate::table::hudi::{KeyError, Role, Setup, WantedField};
use crate::table::{Keys, Origin};
use crate::value::{ColumnType, Field, Fields, Logical, Shape, Value};

pub(in crate::table::hudi) struct View {
    pub route: Route,
    pub jvm_zone: JdkZone,
    pub factory: Option<Factory>,
    pub(super) release: &'static Release,
    pub(super) kind: Kind,
    /// Whether the consistent-logical-timestamp flag is on.
    pub as_instants: bool,
    pub(super) url_encode: bool,
    /// What the stated generator takes a number in a timestamp field for.
    pub(super) unit: Option<Unit>,
    wanted: Vec<WantedField>,
    of_avro: FieldText,
    of_rows: FieldText,
}

/// One wanted field of one record.
#[derive(Clone, Copy)]
pub(super) struct Cell<'n, 'a> {
    pub name: &'n str,
    pub role: Role,
    pub column: ColumnType,
    pub field: Field<'a>,
}

impl Cell<'_, '_> {
    /// The error for a type that has no key. `why` follows the type's name.
    #[cold]
    pub(super) fn refuse(self, why: &str) -> KeyError {
        let kind = match (self.column, self.field) {
            (ColumnType::Widening | ColumnType::Clashing | ColumnType::Mixed, _) => {
                "a union of several types"
            }
            (ColumnType::UnderMixed, _) => "under a union of several types",
            (ColumnType::OtherTime, _) => "a time of day or a count of nanoseconds",
            (ColumnType::Plain(Logical::None), Field::Found { value, .. }) => {
                type_name(value, Logical::None)
            }
            (ColumnType::Plain(logical), _) => type_name(Value::Null, logical),
            (ColumnType::Decimal { .. }, _) => "a decimal",
            _ => "not in the record's schema",
        };
        unsupported(format!("field {:?} is {kind}{why}", self.name))
    }
}

pub(super) fn found(value: Value<'_>, logical: Logical) -> Field<'_> {
    Field::Found {
        value,
        logical,
        shape: Shape::Plain,
    }
}

impl View {
    /// `None` if the generator sees records as they stand.
    pub(in crate::table::hudi) fn new(
        kind: Kind,
        path: &PartitionPath,
        setup: &mut Setup<'_>,
    ) -> Result<Option<Box<Self>>, String> {
        let route = setup.route;
        if route == Route::Direct {
            return Ok(None);
        }
        let jvm_zone = JdkZone::new(setup.jvm_zone.zone.clone());
        Ok(Some(Box::new(Self {
            route,
            factory: Factory::new(path, setup)?,
            release: setup.release,
            kind,
            as_instants: setup.flag(LOGICAL_TIMESTAMPS),
            url_encode: path.url_encode,
            unit: path
                .timestamps
                .as_ref()
                .and_then(|times| match times.input {
                    Input::Number(unit) => Some(unit),
                    Input::Text(_) => None,
                }),
            wanted: setup.wanted.to_vec(),
            of_avro: FieldText::new(setup),
            of_rows: match route.is_flink() {
                true => FieldText::of_flink_rows(),
                false => FieldText::of_spark_rows(jvm_zone.clone()),
            },
            jvm_zone,
        })))
    }

    /// Appends the key and the path, as the writer's generator makes them.
    #[inline(never)]
    pub(in crate::table::hudi) fn push(
        &self,
        (key, path): (&RecordKey, &PartitionPath),
        fields: &impl Fields,
        source: Origin<'_>,
        window: Window,
        out: &mut Keys,
    ) -> Result<(), KeyError> {
        let check = |of_key: bool| {
            let mut slots = (0..self.wanted.len())
                .filter(|slot| (self.wanted[*slot].role == Role::Key) == of_key);
            slots.try_for_each(|slot| {
                let column = fields.column_type(slot);
                match self.passes_on(column, &fields.get(slot)) {
                    true => Ok(()),
                    false => self.see(slot, column, fields.get(slot)).map(drop),
                }
            })
        };
        let seen = &Seen { view: self, fields };
        check(true)?;
        (key.push(seen, source, self.text(Role::Key), out))
            .inspect_err(|_| out.record_key.clear())?;
        check(false)?;
        let first = path.segments.first();
        let chosen = first.and_then(|first| self.chosen_path(fields.column_type(first.slot.index)));
        (chosen.unwrap_or(path)).push(seen, window, self.text(Role::Partition), out)
    }

    /// The path that Flink's table factory puts in place of the stated one.
    pub(in crate::table::hudi) fn chosen_path(&self, column: ColumnType) -> Option<&PartitionPath> {
        self.factory.as_ref()?.path_for(column)
    }

    /// Whether the generator reads such a field from the writer's own row.
    pub(in crate::table::hudi) fn reads_row(&self, role: Role) -> bool {
        match self.route {
            // Spark's Custom generator has no code of its own for the key of a row.
            Route::SparkRows => role != Role::Key || self.kind != Kind::Custom,
            route => route == Route::FlinkRows,
        }
    }

    pub(in crate::table::hudi) fn text(&self, role: Role) -> &FieldText {
        match self.reads_row(role) {
            true => &self.of_rows,
            false => &self.of_avro,
        }
    }

    /// The commonest case of [`Self::see`], in which it changes nothing.
    #[inline(always)]
    fn passes_on(&self, column: ColumnType, field: &Field<'_>) -> bool {
        self.route == Route::SparkAvro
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

    /// What the generator gets for a field, or why the writer has no key for it.
    pub(in crate::table::hudi) fn see<'a>(
        &self,
        slot: usize,
        column: ColumnType,
        field: Field<'a>,
    ) -> Result<Field<'a>, KeyError> {
        let WantedField { name, role, .. } = &self.wanted[slot];
        let cell = Cell {
            name,
            role: *role,
            column,
            field,
        };
        match self.route {
            Route::Direct => Ok(field),
            Route::Transformer => spark::through_transformer(self, cell),
            Route::SparkAvro | Route::SparkRows => spark::see(self, cell),
            Route::FlinkAvro | Route::FlinkRows | Route::FlinkEither => flink::see(self, cell),
        }
    }

    pub(super) fn key_fields(&self) -> usize {
        (self.wanted.iter().filter(|field| field.role == Role::Key)).count()
    }
}

/// Fields that have been checked.
struct Seen<'a, F> {
    view: &'a View,
    fields: &'a F,
}

impl<F: Fields> Fields for Seen<'_, F> {
    #[inline(always)]
    fn get(&self, slot: usize) -> Field<'_> {
        let (column, field) = (self.column_type(slot), self.fields.get(slot));
        match self.view.passes_on(column, &field) {
            true => field,
            false => self.view.see(slot, column, field).unwrap_or(field),
        }
    }

    fn column_type(&self, slot: usize) -> ColumnType {
        self.fields.column_type(slot)
    }
}
