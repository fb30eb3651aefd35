//! Lists the columns of one schema's row, with what each type means.

use std::collections::BTreeSet;

use crate::avro::Schema;
use crate::avro::schema::{Annotation, RecordField, Type, TypeId};
use crate::enrich::rules::Rules;
use crate::enrich::settings::ReaderSchema;
use crate::hudi::Role;
use crate::json::Json;

/// These keep the history of a wide or recursive schema small enough to store.
pub(super) const MAX_COLUMNS: usize = 5_000;
const MAX_NAME_BYTES: usize = 150;
const MAX_DEPTH: usize = 8;

/// The type name for a key or path field that is missing from a schema.
pub(super) const ABSENT: &str = "absent";

/// The columns of one schema's row.
pub struct RowColumns {
    pub(super) record: String,
    pub(super) columns: Vec<Column>,
    /// Whether a new column in a dropped one's position counts as a rename, as in a database's
    /// table.
    pub(super) is_positional: bool,
    /// Whether a reader schema finds the key and the path under names of its own.
    pub(super) is_resolved: bool,
    /// A keyed row has the names that it was written with, whatever the reader schema.
    pub(super) is_keyed: bool,
    /// Whether the writer fails if a nested record loses a field that is not nullable.
    pub(super) needs_nested_fields: bool,
}

pub(super) struct Column {
    pub(super) name: String,
    pub(super) aliases: Vec<String>,
    pub(super) kind: String,
    /// `key`, `partition` or `ordering`, if the column has such a role.
    pub(super) role: Option<&'static str>,
    pub(super) has_default: bool,
    pub(super) is_required_within: bool,
}

impl RowColumns {
    /// `row` leads to the row within a record of `schema`.
    pub(crate) fn new(rules: &Rules, schema: &Schema, row: &[String]) -> Option<Self> {
        let record = schema.record_at(row)?;
        let mut columns = Vec::new();
        list(schema, record, "", 0, &mut columns);
        let table = rules.table();
        for field in &table.merge().ordering {
            let named = columns
                .iter_mut()
                .filter(|column| column.name == field.name);
            named.for_each(|column| column.role = Some("ordering"));
        }
        for field in table.fields() {
            let name = field.steps.join(".");
            let role = Some(if field.role == Role::Key {
                "key"
            } else {
                "partition"
            });
            match columns.iter_mut().find(|column| column.name == name) {
                Some(column) => column.role = role,
                None => columns.push(Column {
                    name,
                    aliases: Vec::new(),
                    kind: ABSENT.into(),
                    role,
                    has_default: false,
                    is_required_within: false,
                }),
            }
        }
        let settings = rules.settings();
        let storage = table.storage();
        let is_keyed = settings.keyed.is_some();
        Some(Self {
            // The shards of one table differ in their namespaces.
            record: schema[record].name().rsplit('.').next()?.into(),
            columns,
            is_keyed,
            needs_nested_fields: storage.is_spark && !storage.merges_through_reader(),
            is_positional: is_keyed || schema.is_from_debezium(),
            is_resolved: !matches!(settings.reader_schema, ReaderSchema::Writer),
        })
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.columns
            .iter()
            .any(|column| column.name == name && column.kind != ABSENT)
    }
}

impl Column {
    pub(super) fn means_the_same_as(&self, other: &str) -> bool {
        // A float has other digits as a double, which matters only in a key or a path.
        let is_printed = matches!(self.role, Some("key" | "partition"));
        let widen = |kind: &str| match kind.rsplit_once(' ').unwrap_or(("", kind)) {
            (container, "int") => format!("{container} long"),
            (container, "float") if !is_printed => format!("{container} double"),
            (container, item) => format!("{container} {item}"),
        };
        self.kind == other || widen(&self.kind) == widen(other)
    }
}

/// Adds the columns of a record, and those of the records within them.
fn list(schema: &Schema, record: TypeId, prefix: &str, depth: usize, columns: &mut Vec<Column>) {
    for field in schema.fields_in(record) {
        let name = format!("{prefix}{}", field.name);
        if columns.len() >= MAX_COLUMNS || name.len() > MAX_NAME_BYTES {
            continue;
        }
        let mut records = Vec::new();
        let kind = describe(schema, field, field.type_id, 0, &mut records);
        let inner = format!("{name}.");
        // A column that can only be null has no type to keep.
        if !kind.is_empty() {
            columns.push(Column {
                name,
                aliases: field
                    .aliases
                    .iter()
                    .map(|a| format!("{prefix}{a}"))
                    .collect(),
                kind,
                role: None,
                has_default: has_default(field),
                is_required_within: depth > 0 && schema.null_branch(field.type_id).is_none(),
            });
        }
        for record in records.into_iter().filter(|_| depth < MAX_DEPTH) {
            list(schema, record, &inner, depth + 1, columns);
        }
    }
}

fn has_default(field: &RecordField) -> bool {
    let of_connect = field.connect.as_ref().and_then(|c| c.default.as_ref());
    of_connect
        .or(field.default.as_ref())
        .is_some_and(|default| *default != Json::Null)
}

/// What values of the type mean. Null is left out, and the records met are added to `records`.
fn describe(
    schema: &Schema,
    field: &RecordField,
    id: TypeId,
    depth: usize,
    records: &mut Vec<TypeId>,
) -> String {
    let mut inner = |id| describe(schema, field, id, depth + 1, records);
    let (plain, annotation) = match &schema[id] {
        _ if depth > MAX_DEPTH => return "nested".into(),
        Type::Null => return String::new(),
        Type::Array(item) => return format!("array of {}", inner(*item)),
        Type::Map(item) => return format!("map of {}", inner(*item)),
        Type::Union(branches) => {
            let mut kinds: BTreeSet<_> = branches.iter().map(|id| inner(*id)).collect();
            kinds.remove("");
            return Vec::from_iter(kinds).join(" or ");
        }
        Type::Record { .. } => {
            records.push(id);
            return "record".into();
        }
        Type::Enum { .. } => ("string", Annotation::None),
        Type::Fixed { annotation, .. } | Type::Bytes(annotation) => ("bytes", *annotation),
        kind @ (Type::Int(annotation) | Type::Long(annotation)) => (kind.name(), *annotation),
        kind => (kind.name(), Annotation::None),
    };
    let unit = |per_second| match per_second {
        1_000 => "millis",
        1_000_000 => "micros",
        _ => "nanos",
    };
    let connect_name = field.connect.as_ref().and_then(|c| c.name.as_deref());
    match (annotation, connect_name) {
        (Annotation::Date, _) => "date".into(),
        (Annotation::Time { per_second }, _) => format!("time-{}", unit(per_second)),
        (Annotation::Timestamp { per_second, local }, _) => {
            let local = if local { "local-" } else { "" };
            format!("{local}timestamp-{}", unit(per_second))
        }
        (Annotation::Decimal { precision, scale }, _) => format!("decimal({precision},{scale})"),
        (Annotation::None, Some(name)) if is_a_time(name) => name.into(),
        (Annotation::None, _) => plain.into(),
    }
}

/// Connect's other names, such as those of JSON and UUIDs, leave a value's meaning as it is.
fn is_a_time(connect_name: &str) -> bool {
    ["io.debezium.time.", "org.apache.kafka.connect.data."]
        .iter()
        .any(|prefix| connect_name.starts_with(prefix))
}
