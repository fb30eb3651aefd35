//! Finds the types in a schema that Hudi's writer cannot store or order by.

use crate::avro::schema::Type;
use crate::avro::{Schema, UnsupportedType};
use crate::enrich::rules::Rules;
use crate::hudi::{Derivation, IS_DELETED, OLD_LISTS, Writer, WriterCapabilities};
use crate::value::{ColumnType, Logical, steps_of};

pub(super) const UNSTORABLE_ADVICE: &str =
    "if your writer mends or drops it, set [output] unstorable = \"forward\"";

/// Something in a schema that the writer fails on.
pub(super) struct Flaw {
    pub(super) message: String,
    pub(super) stops: Stops,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stops {
    Everything,
    Deletes,
    /// The writer that `writer-config` configures would fail. The user's own may differ or drop the
    /// column, so no record is rejected.
    SomeWriters,
}

pub(super) fn column_flaws(rules: &Rules, schema: &Schema, row: &[String]) -> Vec<Flaw> {
    let storage = rules.table().storage();
    let writer = rules.table().writer();
    let stops = match writer.is_generic() && rules.settings().keyed.is_none() {
        true => Stops::SomeWriters,
        false => Stops::Everything,
    };
    let flaw = |fault: String| Flaw {
        message: format!("{fault}; {UNSTORABLE_ADVICE}"),
        stops,
    };
    let mut flaws = Vec::new();
    for (what, why) in unsupported_types(storage) {
        let columns = schema.unsupported_columns(row, what);
        flaws.extend(columns.map(|columns| flaw(format!("{columns} holds {why}"))));
    }
    if storage.is_spark && !storage.merges_through_reader() {
        flaws.extend(schema.decimal_name_clash(row).map(|name| {
            flaw(format!(
                "a decimal shares the name {name:?} with a record or an unlike decimal, so Hudi {} \
                 cannot read its own files back; Hudi 1.1 can",
                storage.release()
            ))
        }));
    }
    let is_boolean = |kind: &&Type| matches!(kind, Type::Boolean);
    let flag = schema.column(&[row, &[IS_DELETED.into()]].concat());
    // For keyed rows, deriving the schema checks this field.
    if storage.is_spark
        && rules.settings().keyed.is_none()
        && flag.is_some_and(|flag| !flag.types().iter().all(is_boolean))
    {
        flaws.push(flaw(format!(
            "{IS_DELETED} is no boolean, which Hudi's Spark writer refuses"
        )));
    }
    flaws
}

/// The types that this writer fails on. Each text continues the sentence "the column holds".
fn unsupported_types(storage: WriterCapabilities) -> Vec<(UnsupportedType, String)> {
    let release = storage.release();
    let mut kinds = Vec::new();
    let mut add = |what, why: &str| kinds.push((what, why.to_owned()));
    add(
        UnsupportedType::EmptyRecord,
        "a record with no fields, which Parquet cannot store",
    );
    add(
        UnsupportedType::Recursive,
        "a recursive type, which Parquet cannot store",
    );
    if !storage.is_spark {
        return kinds;
    }
    add(
        UnsupportedType::OnlyNull,
        "a value that can only be null, which Hudi's Spark writer refuses",
    );
    add(
        UnsupportedType::MixedUnion,
        "a union of unlike types, on which Hudi's Spark writer fails",
    );
    add(
        UnsupportedType::WideDecimal,
        "a decimal of over 38 digits, for which Spark has no type",
    );
    add(
        UnsupportedType::TwinNames,
        "a name that differs from another only in case, which Spark cannot tell apart",
    );
    if !storage.takes_local_timestamps() {
        let why = format!(
            "a local timestamp, which Spark can write only from Hudi 1.1 on, and not with {release}"
        );
        add(UnsupportedType::LocalTimestamp, &why);
    }
    if !storage.has_new_lists {
        let why = format!(
            "an array of records with one field, which Hudi {release} cannot read back from \
             Parquet's old lists. Use Hudi 1.1 or later, or for a new table set {OLD_LISTS} to \
             false among the options"
        );
        add(UnsupportedType::ListOfSingles, &why);
    }
    kinds
}

pub(super) fn ordering_flaws(rules: &Rules, schema: &Schema, row: &[String]) -> Vec<Flaw> {
    let table = rules.table();
    let fields =
        table.merge().ordering.iter().filter(|field| {
            field.derivation != Derivation::Always && table.writer() != Writer::Flink
        });
    let flaws = fields.filter_map(|field| {
        let path = [row, &steps_of(&field.name)].concat();
        let types = schema.column(&path)?.types();
        let column = schema.column_type(&path);
        let (why, stops) = incomparable(table.storage(), types.first()?, column)?;
        Some(Flaw {
            message: format!(
                "the ordering field {:?} is {why}; order by a number, a text or a timestamp",
                field.name
            ),
            stops,
        })
    });
    flaws.collect()
}

/// Why the writer cannot order by a column, if it cannot. The text continues "the field is".
fn incomparable(
    storage: WriterCapabilities,
    kind: &Type,
    column: ColumnType,
) -> Option<(String, Stops)> {
    let release = storage.release();
    let everything = |why: &str| Some((why.to_owned(), Stops::Everything));
    let in_delete = |what: &str| {
        let why =
            format!("{what}, which Hudi {release} cannot write in a merge-on-read table's delete");
        Some((why, Stops::Deletes))
    };
    let in_log = |what: &str| {
        everything(&format!(
            "{what}, which Hudi {release} cannot compare in a merge-on-read table"
        ))
    };
    let is_date = column == ColumnType::Plain(Logical::Date);
    let is_instant = matches!(
        column,
        ColumnType::Plain(Logical::TimestampMillis | Logical::TimestampMicros)
    );
    let is_strict = storage.merges_on_read && storage.merges_through_reader();
    match (kind, column) {
        (_, ColumnType::Mixed | ColumnType::Clashing) => {
            everything("a union of unlike types, which Hudi cannot compare")
        }
        (Type::Array(_) | Type::Map(_), _) => {
            everything("an array or a map, which Hudi cannot compare")
        }
        (Type::Record { .. }, _) if storage.merges_on_read => in_delete("a record"),
        _ if !storage.compares_logical_values
            && (is_date || matches!(column, ColumnType::Decimal { .. })) =>
        {
            everything(&format!(
                "a date or a decimal, which Hudi {release} cannot compare under this payload and merge handle"
            ))
        }
        _ if is_strict && is_date => in_delete("a date"),
        _ if is_strict && is_instant && storage.has_java_timestamps => {
            in_log("a timestamp under the consistent-logical-timestamp flag")
        }
        (Type::Bytes(_) | Type::Fixed { .. }, ColumnType::Plain(_)) if is_strict => {
            in_log("binary")
        }
        _ => None,
    }
}

/// `options` are those that would tell the writer of the schema's delete marker.
pub(super) fn unknown_marker(options: &str) -> Flaw {
    Flaw {
        message: format!(
            "the writer's options do not name the column that marks these deletes, so it would \
             store each as a row; set {options} here and in the writer, or write keyed rows; \
             if your job handles that column, set [output] unstorable = \"forward\""
        ),
        stops: Stops::Deletes,
    }
}
