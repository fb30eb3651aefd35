//! What the rules of Spark and Flink need to know in order to convert a field.

use super::flink_factory::FactoryPaths;
use crate::hudi::keygen::error::{KeyError, unsupported};
use crate::hudi::keygen::field_formatter::type_name;
use crate::hudi::keygen::partition_path::PartitionPath;
use crate::hudi::keygen::timestamp::input::TimestampInput;
use crate::hudi::options::keygen_type::KeyGeneratorType;
use crate::hudi::options::mode::KeyGenMode;
use crate::hudi::options::names::LOGICAL_TIMESTAMPS;
use crate::hudi::options::release::Release;
use crate::hudi::options::setup::Setup;
use crate::hudi::options::slots::Role;
use crate::java::zone::JdkZone;
use crate::table::event_time::Unit;
use crate::value::{ColumnType, Field, Logical, Shape, Value};

/// The settings on which a writer's conversion of fields depends.
pub(crate) struct WriterContext {
    pub mode: KeyGenMode,
    pub jvm_zone: JdkZone,
    pub factory: Option<FactoryPaths>,
    pub release: &'static Release,
    pub kind: KeyGeneratorType,
    /// Whether the consistent-logical-timestamp flag is on.
    pub has_java_timestamps: bool,
    pub url_encode: bool,
    /// The configured unit of numeric timestamps.
    pub unit: Option<Unit>,
    pub key_field_count: usize,
}

impl WriterContext {
    pub(crate) fn new(
        kind: KeyGeneratorType,
        path: &PartitionPath,
        setup: &mut Setup<'_>,
    ) -> Result<Self, String> {
        let unit = match path.timestamps.as_ref().map(|times| &times.input) {
            Some(TimestampInput::Number(unit)) => Some(*unit),
            _ => None,
        };
        Ok(Self {
            mode: setup.mode,
            jvm_zone: JdkZone::new(setup.jvm_zone.zone.clone()),
            factory: FactoryPaths::new(path, setup)?,
            release: setup.release,
            kind,
            has_java_timestamps: setup.flag(LOGICAL_TIMESTAMPS),
            url_encode: path.url_encode,
            unit,
            key_field_count: setup.slots.names(Role::Key).len(),
        })
    }

    /// The path with which Flink's table factory replaces the configured one, for a column of this
    /// type.
    pub(crate) fn factory_path(&self, column: ColumnType) -> Option<&PartitionPath> {
        self.factory.as_ref()?.path_for(column)
    }

    /// Whether the key generator reads a field of this role from the writer's row, and not from
    /// Avro.
    pub(crate) fn reads_row(&self, role: Role) -> bool {
        match self.mode {
            // Spark's Custom generator has no code of its own for the key of a row.
            KeyGenMode::SparkRows => role != Role::Key || self.kind != KeyGeneratorType::Custom,
            mode => mode == KeyGenMode::FlinkRows,
        }
    }
}

/// One field of one record, with the type of its column.
#[derive(Clone, Copy)]
pub(crate) struct RowField<'n, 'a> {
    pub name: &'n str,
    pub role: Role,
    pub column: ColumnType,
    pub field: Field<'a>,
}

impl RowField<'_, '_> {
    /// The error for a type of which the writer makes no key. `why` follows the type's name.
    #[cold]
    pub(crate) fn unsupported(self, why: &str) -> KeyError {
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

pub(crate) fn found(value: Value<'_>, logical: Logical) -> Field<'_> {
    Field::Found {
        value,
        logical,
        shape: Shape::Plain,
    }
}
