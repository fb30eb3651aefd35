//! Keyed rows in JSON: one flat object, with lakekey's members before the row's.

use crate::avro::Schema;
use crate::convert::{Printer, find_member, for_each_member, with_member};
use crate::enrich::reading::{JsonLayout, Reading};
use crate::enrich::settings::{ColumnTypes, EnrichSettings, Unwrap};
use crate::enrich::verdict::KeyedBody;
use crate::hudi::IS_DELETED;
use crate::json::Json;
use crate::table::Keys;

/// The input offset that a keyed row holds.
pub(super) fn offset_in(settings: &EnrichSettings, value: &[u8]) -> Option<i64> {
    let place = find_member(
        value,
        std::slice::from_ref(&settings.keyed.as_ref()?.offset),
    )?;
    str::from_utf8(&value[place]).ok()?.parse().ok()
}

pub(super) struct JsonRowWriter {
    /// What goes before the key, the path and the offset.
    labels: [String; 3],
    /// The steps from a record to its row.
    row: Vec<String>,
    has_sql_types: bool,
    operation_label: Option<String>,
}

/// The parts of one keyed row.
pub(super) struct JsonRow<'a> {
    pub keys: &'a Keys,
    pub offset: i64,
    pub is_delete: bool,
    pub schema: &'a Schema,
    pub body: KeyedBody<'a>,
    pub reading: &'a Reading,
    pub layout: &'a JsonLayout,
}

impl JsonRowWriter {
    /// `None` unless the output holds keyed rows.
    pub(super) fn new(settings: &EnrichSettings) -> Option<Self> {
        let names = settings
            .keyed
            .as_ref()?
            .by_setting()
            .map(|(_, name)| Json::String(name.into()));
        let [key, path, offset] = names;
        Some(Self {
            labels: [
                format!("{{{key}:"),
                format!(",{path}:"),
                format!(",{offset}:"),
            ],
            operation_label: (settings.keyed.as_ref()?.operation.as_ref())
                .map(|name| format!(",{}:", Json::String(name.into()))),
            has_sql_types: settings.types == ColumnTypes::Sql,
            row: Vec::from_iter((settings.unwrap == Unwrap::Debezium).then(|| "after".into())),
        })
    }

    /// Fills `out`. The row's members keep their bytes, unless lakekey made the row itself.
    pub(super) fn write(&self, value: &[u8], row: &JsonRow<'_>, out: &mut Vec<u8>) {
        out.clear();
        for (label, text) in self
            .labels
            .iter()
            .zip([&row.keys.record_key, &row.keys.partition_path])
        {
            out.extend_from_slice(label.as_bytes());
            serde_json::to_writer(&mut *out, text).expect("writing to memory cannot fail");
        }
        out.extend_from_slice(self.labels[2].as_bytes());
        out.extend_from_slice(itoa::Buffer::new().format(row.offset).as_bytes());
        if let Some(is_deleted) = row.body.is_deleted {
            for part in [
                ",\"",
                IS_DELETED,
                "\":",
                if is_deleted { "true" } else { "false" },
            ] {
                out.extend_from_slice(part.as_bytes());
            }
        }
        if let Some((letter, label)) = row.body.operation.zip(self.operation_label.as_ref()) {
            out.extend_from_slice(label.as_bytes());
            serde_json::to_writer(&mut *out, &char::from(letter))
                .expect("writing to memory cannot fail");
        }
        let Some(is_before) = row.body.is_before else {
            return append_members(self.printed(row).to_string().as_bytes(), out);
        };
        let payload = &row.reading.value(value)[row.layout.payload.clone()];
        let object = &payload[row.layout.images[usize::from(is_before)].clone()];
        let retyped = self.retyped(object, row);
        let object = retyped.as_deref().unwrap_or(object);
        let has_own_flag = row.is_delete && row.body.is_deleted.is_none();
        let flagged = has_own_flag.then(|| with_member(object, &[IS_DELETED.into()], b"true"));
        append_members(flagged.flatten().as_deref().unwrap_or(object), out);
    }

    /// `object` with the new values of the columns that have SQL types. `None` if none has.
    fn retyped(&self, object: &[u8], row: &JsonRow<'_>) -> Option<Vec<u8>> {
        self.has_sql_types.then_some(())?;
        let fields = row.schema.fields_in(row.schema.record_at(&self.row)?);
        let names = Vec::from_iter(fields.filter(|f| f.is_retyped).map(|f| &*f.name));
        names.first()?;
        let printed = self.printed(row);
        let mut text = Vec::new();
        let mut copied = 0;
        for_each_member(object, |name, place| {
            if let Some(value) = printed.get(name).filter(|_| names.contains(&name)) {
                text.extend_from_slice(&object[copied..place.start]);
                text.extend_from_slice(value.to_string().as_bytes());
                copied = place.end;
            }
        })?;
        text.extend_from_slice(&object[copied..]);
        Some(text)
    }

    fn printed<'a>(&self, row: &JsonRow<'a>) -> Json<'a> {
        let printer = Printer::new(row.schema, Some(row.layout.converter));
        let json = row
            .schema
            .record_at(&self.row)
            .and_then(|id| printer.print(id, row.body.row));
        json.expect("lakekey wrote this row with this schema")
    }
}

/// Appends what follows an object's opening brace.
fn append_members(object: &[u8], out: &mut Vec<u8>) {
    let members = object.trim_ascii()[1..].trim_ascii_start();
    if members != b"}" {
        out.push(b',');
    }
    out.extend_from_slice(members);
}
