//! What the declared type of a field means for its keys, before any record is read.

use super::definition::{KeyGen, Table};
use crate::hudi::keygen::error::KeyErrorKind;
use crate::hudi::keygen::field_formatter::{DEFAULT_PARTITION, type_name, why_missing};
use crate::hudi::keygen::record_key::{NULL_VALUE, RecordKey};
use crate::hudi::keygen::timestamp::input::{TimestampInput, setting_for, unit_of};
use crate::hudi::options::mode::KeyGenMode;
use crate::hudi::options::names::TIMESTAMP_TYPE;
use crate::hudi::options::release::AbsentKeyField;
use crate::hudi::options::slots::{Role, WantedField};
use crate::hudi::options::writer::Writer;
use crate::hudi::writer::view::WriterView;
use crate::table::event_time::Unit;
use crate::value::{ColumnType, Field, Logical, Value};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    /// Whether every record with this type fails, or lands in an unintended partition.
    pub fatal: bool,
    pub message: String,
}

fn fatal(message: String) -> Option<Finding> {
    Some(Finding {
        fatal: true,
        message,
    })
}

fn doubtful(message: String) -> Option<Finding> {
    Some(Finding {
        fatal: false,
        message,
    })
}

impl Table {
    /// Reviews one field. `declared` has an example value of each type that the schema allows for
    /// it.
    pub(crate) fn review(
        &self,
        slot: usize,
        column: ColumnType,
        declared: &[Field<'_>],
    ) -> Vec<Finding> {
        let mut findings = Vec::new();
        for finding in declared
            .iter()
            .filter_map(|field| self.review_type(slot, column, *field))
        {
            if !findings.contains(&finding) {
                findings.push(finding);
            }
        }
        findings
    }

    /// Reviews a column whose `unit` is declared only by Kafka Connect's `connect.name`.
    pub(crate) fn review_unit(&self, slot: usize, kind: &str, unit: Unit) -> Option<Finding> {
        let wanted = &self.slots[slot];
        let KeyGen::BuiltIn { path, .. } = &self.keygen else {
            return None;
        };
        match (&path.timestamps.as_ref()?.input, wanted.role) {
            (TimestampInput::Number(read), Role::Timestamp) if *read != unit => {
                misread(&format!("field {:?} is {kind}", wanted.name), unit, *read)
            }
            _ => None,
        }
    }

    fn review_type(&self, slot: usize, column: ColumnType, declared: Field<'_>) -> Option<Finding> {
        let wanted = &self.slots[slot];
        let view = self.view();
        let name = &wanted.name;
        let role = wanted.role;
        let field = match view.map_or(Ok(declared), |view| view.convert(slot, column, declared)) {
            Ok(field) => field,
            Err(error) => return fatal(error.message),
        };
        let Field::Found { value, logical, .. } = field else {
            return self.review_missing(wanted, field);
        };
        // A user-defined generator may read a value of any type.
        let KeyGen::BuiltIn { path, .. } = &self.keygen else {
            return None;
        };
        let formatter = view.map_or(&self.formatter, |view| view.formatter(role));
        if let Err(error) = formatter.push(name, field, &mut String::new())
            && error.kind == KeyErrorKind::UnsupportedType
        {
            return fatal(error.message);
        }
        let subject = subject(name, declared, logical);
        if role == Role::Partition
            && view
                .and_then(|view| view.context.factory_path(column))
                .is_some()
        {
            return None;
        }
        let as_instant = formatter.timestamp_zone.is_some()
            && matches!(logical, Logical::TimestampMillis | Logical::TimestampMicros);
        let own = match (&path.timestamps, role) {
            (Some(_), Role::Timestamp) if as_instant => return None,
            (Some(timestamps), Role::Timestamp) => {
                review_time(&subject, value, logical, &timestamps.input)
            }
            _ => review_text(&subject, value, logical, role),
        };
        own.or_else(|| match view {
            Some(view) => review_by_writer(view, &subject, column, role),
            None if self.writer != Writer::Avro || as_instant => None,
            None => review_by_any_writer(&subject, value, logical, role),
        })
    }

    fn review_missing(&self, wanted: &WantedField, field: Field<'_>) -> Option<Finding> {
        let who = wanted.derived_by.as_ref().map_or("Hudi", |_| "lakekey");
        let effect = match (&self.keygen, wanted.role) {
            _ if field == Field::NullParent => return None,
            (KeyGen::Extension(_), _) => "the generator sees it as null".into(),
            (
                KeyGen::BuiltIn {
                    key:
                        RecordKey::Composite {
                            absent: AbsentKeyField::AsNull,
                            ..
                        },
                    ..
                },
                Role::Key,
            ) => {
                format!("its part of every key is {NULL_VALUE}")
            }
            (_, Role::Key) => "no record has a key".into(),
            (_, Role::Partition) => format!("{who} files every record under {DEFAULT_PARTITION}"),
            (_, Role::Timestamp) => format!("{who} files every record under the start of 1970"),
        };
        let unless = wanted
            .derived_by
            .as_ref()
            .map(|option| format!(" here, while Hudi Streamer may make the column by {option}"));
        fatal(format!(
            "field {:?} {}, so {effect}{}",
            wanted.name,
            why_missing(field),
            unless.unwrap_or_default()
        ))
    }
}

/// The start of a finding's message. `seen` is the logical type that the key generator gets.
fn subject(name: &str, declared: Field<'_>, seen: Logical) -> String {
    let Field::Found { value, logical, .. } = declared else {
        return format!("field {name:?} is null");
    };
    let change = match unit_of(seen).filter(|unit| unit_of(logical) != Some(*unit)) {
        Some(unit) => format!(", which the writer turns into {}", unit.as_str()),
        None => String::new(),
    };
    format!("field {name:?} is {}{change}", type_name(value, logical))
}

fn misread(subject: &str, declared: Unit, read: Unit) -> Option<Finding> {
    fatal(format!(
        "{subject}, but Hudi reads its number as {}; set {TIMESTAMP_TYPE} to {}",
        read.as_str(),
        setting_for(declared)
    ))
}

fn is_instant(logical: Logical) -> bool {
    unit_of(logical).is_some_and(|unit| unit != Unit::Days)
}

fn review_text(subject: &str, value: Value<'_>, logical: Logical, role: Role) -> Option<Finding> {
    match value {
        Value::Float(_) | Value::Double(_) => doubtful(format!(
            "{subject}: Java prints some floating-point values differently from JDK 19 on, and lakekey prints them as JDK 17 does"
        )),
        _ if is_instant(logical) && role == Role::Partition => doubtful(format!(
            "{subject}, so each instant gets its own partition; the TimestampBased generator would format it"
        )),
        _ => None,
    }
}

/// Warns of types on which writers differ, for `writer = "avro"`, which names no particular
/// program.
fn review_by_any_writer(
    subject: &str,
    value: Value<'_>,
    logical: Logical,
    role: Role,
) -> Option<Finding> {
    const NAME_IT: &str = "Name the writer with [hudi] writer";
    match (value, logical, role) {
        (_, Logical::TimestampMillis | Logical::LocalTimestampMillis, Role::Timestamp) => {
            doubtful(format!(
                "{subject}: a writer that goes through a Spark DataFrame sees microseconds, and so another path. {NAME_IT}"
            ))
        }
        (_, _, Role::Timestamp) => None,
        (Value::Bytes(_) | Value::Fixed(_), Logical::None, _) => doubtful(format!(
            "{subject}: lakekey prints it as Hudi's Avro generators do, but Spark and Flink may print something else. {NAME_IT}"
        )),
        _ if is_instant(logical) => doubtful(format!(
            "{subject}: lakekey prints its number, as Hudi's Avro generators do, but a writer that goes through Spark or \
             Flink rows may print another unit or a date. {NAME_IT}"
        )),
        _ => None,
    }
}

fn review_by_writer(
    view: &WriterView,
    subject: &str,
    column: ColumnType,
    role: Role,
) -> Option<Finding> {
    let logical = match column {
        ColumnType::Plain(logical) => logical,
        _ => Logical::None,
    };
    let in_jvm_zone = match view.context.mode {
        KeyGenMode::SparkRows => {
            view.context.reads_row(role)
                && matches!(logical, Logical::TimestampMillis | Logical::TimestampMicros)
        }
        KeyGenMode::FlinkRows => {
            role == Role::Key && is_instant(logical) && !view.context.has_java_timestamps
        }
        _ => false,
    };
    if in_jvm_zone {
        return doubtful(format!(
            "{subject}: the key holds it to the millisecond and depends on the writer JVM's time zone, \
             which lakekey takes to be {} ([hudi] jvm_timezone)",
            view.context.jvm_zone.joda.id()
        ));
    }
    let has_format = view
        .context
        .factory
        .as_ref()
        .is_some_and(|factory| factory.has_format);
    (has_format && role == Role::Partition).then(|| Finding {
        fatal: false,
        message: format!(
            "{subject}, so Flink ignores write.partition.format, unless its table declares the column \
             as a DATE or a TIMESTAMP, which lakekey cannot follow"
        ),
    })
}

fn review_time(
    subject: &str,
    value: Value<'_>,
    logical: Logical,
    input: &TimestampInput,
) -> Option<Finding> {
    let is_number = matches!(
        value,
        Value::Int(_) | Value::Long(_) | Value::Float(_) | Value::Double(_)
    ) || matches!(logical, Logical::Decimal { .. });
    let declared = unit_of(logical);
    match (input, value) {
        (_, Value::Null) | (TimestampInput::Text(_), Value::String(_)) => None,
        (TimestampInput::Text(_), _) if is_number => fatal(format!(
            "{subject}, but DATE_STRING takes only strings; set {TIMESTAMP_TYPE} to {}",
            declared.map_or(
                "the unit of the number, such as EPOCHMILLISECONDS".into(),
                setting_for
            )
        )),
        (TimestampInput::Number(unit), Value::String(_)) => fatal(format!(
            "{subject}, but {} takes only numbers; set {TIMESTAMP_TYPE} to DATE_STRING, with an input format",
            setting_for(*unit)
        )),
        (TimestampInput::Number(unit), _) if is_number => match declared {
            Some(declared) if declared != *unit => misread(subject, declared, *unit),
            _ => None,
        },
        _ => fatal(format!(
            "{subject}, but a timestamp must be a number or a string"
        )),
    }
}
