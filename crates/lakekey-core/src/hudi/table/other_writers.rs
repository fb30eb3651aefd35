//! Checks whether Spark or Flink would give a schema's rows other keys, if no writer is configured.

use super::definition::{KeyGen, Table};
use super::settings::HudiSettings;
use crate::hudi::options::names::{CLASS, TYPE};
use crate::hudi::options::writer::Writer;
use crate::table::event_time::Window;
use crate::table::{Keys, Origin};
use crate::text::printable;
use crate::value::{ColumnType, Field, Fields, Logical, Value};

/// 2026-03-01T09:30:00.120456Z. Its fraction shows which precision a writer keeps.
const MICROS: i64 = 1_772_357_400_120_456;

/// The table as Spark and Flink would each build it from the same options.
pub(crate) struct OtherWriters(Vec<Table>);

/// A field that the key generator reads, as one schema declares it.
pub(crate) struct DeclaredField<'a> {
    pub column: ColumnType,
    /// An example value of each type that the field may hold.
    pub types: Vec<Field<'a>>,
}

/// A made-up row, in the slots of one table.
struct ProbeRow<'a>(Vec<(ColumnType, Field<'a>)>);

type KeyAndPath = Result<(String, String), String>;

impl OtherWriters {
    /// `own` is the configured table, which passes records to the key generator unchanged.
    pub(crate) fn new(own: &Table, settings: &HudiSettings, now_ms: i64) -> Self {
        let (KeyGen::BuiltIn { kind, .. }, Writer::Unnamed) = (&own.keygen, own.writer) else {
            return Self(Vec::new());
        };
        let build = |writer| {
            let mut settings = HudiSettings {
                writer,
                ..settings.clone()
            };
            // `writer-config` prints the class in place of the type, so the writer would get the
            // class.
            if settings.options.remove(TYPE).is_some() {
                settings.options.insert(CLASS.into(), kind.class());
            }
            // A writer that refuses these options cannot be the one that writes the table.
            Table::new(&settings, now_ms).ok()
        };
        Self(Vec::from_iter(
            [Writer::Spark, Writer::Flink].into_iter().filter_map(build),
        ))
    }

    /// A message that asks the user to name the writer, if writers differ on this schema.
    /// `declared` is in the slot order of `own`.
    pub(crate) fn question(&self, own: &Table, declared: &[DeclaredField<'_>]) -> Option<String> {
        let mut trials = declared
            .iter()
            .enumerate()
            .flat_map(|(slot, field)| (0..field.types.len()).map(move |choice| (slot, choice)));
        trials.find_map(|varied| {
            let probe_with = |table| probe(table, own, declared, varied);
            let ours = probe_with(own);
            // An error for Flink may only mean that lakekey does not know what Flink does.
            let results: Vec<_> = self
                .0
                .iter()
                .map(|other| (other.writer, probe_with(other)))
                .filter(|(writer, result)| result.is_ok() || *writer == Writer::Spark)
                .collect();
            let differs = ours.is_ok() && results.iter().any(|(_, result)| *result != ours);
            let others = results
                .iter()
                .map(|(writer, result)| format!("{:?} {}", writer.as_str(), describe(result)));
            if !differs {
                return None;
            }
            Some(format!(
                "writers differ on this table's keys or paths, so name yours with [hudi] \
                     writer. For a made-up row, \"avro\" or \"streamer\" {}; {}",
                describe(&ours),
                others.collect::<Vec<_>>().join("; ")
            ))
        })
    }
}

/// The key and the path that `table` gives a made-up row. Each field has its first declared type,
/// except that `varied` gives a slot and the index of another type for it.
fn probe(
    table: &Table,
    own: &Table,
    declared: &[DeclaredField<'_>],
    varied: (usize, usize),
) -> KeyAndPath {
    let cells = table.fields().iter().map(|wanted| {
        let slot = own
            .fields()
            .iter()
            .position(|field| field.steps == wanted.steps)?;
        let is_varied = own.fields()[varied.0].steps == wanted.steps;
        let field = declared[slot]
            .types
            .as_slice()
            .get(if is_varied { varied.1 } else { 0 })?;
        Some((declared[slot].column, with_revealing_value(*field)))
    });
    let absent = (ColumnType::Absent, Field::Absent { depth: 0 });
    let row = ProbeRow(cells.map(|cell| cell.unwrap_or(absent)).collect());
    let origin = Origin {
        topic: "topic",
        partition: 0,
        offset: 0,
    };
    let mut keys = Keys::default();
    table
        .generate(
            &own.with_example_time(&row),
            origin,
            Window::ALL_TIME,
            &mut keys,
        )
        .map_err(|error| error.message)?;
    Ok((keys.record_key, keys.partition_path))
}

/// The field with a value that shows any difference in how its type is printed.
fn with_revealing_value(mut field: Field<'_>) -> Field<'_> {
    if let Field::Found { value, logical, .. } = &mut field {
        *value = match (*value, *logical) {
            (Value::Int(_), Logical::Date) => Value::Int((MICROS / 86_400_000_000) as i32),
            (Value::Long(_), Logical::TimestampMillis | Logical::LocalTimestampMillis) => {
                Value::Long(MICROS / 1000)
            }
            (Value::Long(_), Logical::TimestampMicros | Logical::LocalTimestampMicros) => {
                Value::Long(MICROS)
            }
            (Value::Float(_), _) => Value::Float(0.1),
            (value, _) => value,
        };
    }
    field
}

fn describe(result: &KeyAndPath) -> String {
    match result {
        Ok((key, path)) => format!(
            "gives the key \"{}\" and the path \"{}\"",
            printable(key, 60),
            printable(path, 60)
        ),
        Err(why) => format!("gives none, since {why}"),
    }
}

impl Fields for ProbeRow<'_> {
    fn get(&self, slot: usize) -> Field<'_> {
        self.0[slot].1
    }

    fn column_type(&self, slot: usize) -> ColumnType {
        self.0[slot].0
    }
}
