//! What a schema means for the table, before any of its records is read.

use std::sync::Arc;

use super::prepared::Prepared;
use crate::avro::{Resolution, Schema};
use crate::enrich::decide::admission::NULL_ITEM_ADVICE;
use crate::enrich::decide::times;
use crate::enrich::evolution::RowColumns;
use crate::enrich::mend::mender::Mender;
use crate::enrich::policy::NullInArray;
use crate::enrich::read::avro::{AvroReader, ReadBuffers};
use crate::enrich::read::change::Change;
use crate::enrich::read::debezium;
use crate::enrich::read::form::{Form, UNWRAP_ADVICE};
use crate::enrich::rules::Rules;
use crate::enrich::settings::ReaderSchema;
use crate::hudi::{Finding, Role, origins_in_envelope};
use crate::table::event_time::Window;
use crate::table::{Keys, Origin};
use crate::text;
use crate::value::{Field, Logical};

impl Rules {
    /// Whether the output has a way to tell the writer that a row of this schema is deleted.
    pub fn can_write_deletes(&self, schema: &Arc<Schema>) -> bool {
        self.prepare(schema).can_write_deletes(self)
    }

    /// What the types that `schema` declares mean for the keys, the routing and the writer.
    pub fn review(&self, schema: &Arc<Schema>) -> Vec<Finding> {
        self.prepare(schema).review(self)
    }

    /// The columns of the rows that are written with `schema`, if it has rows.
    pub fn row_columns(&self, schema: &Arc<Schema>) -> Option<RowColumns> {
        self.prepare(schema).row_columns(self)
    }

    /// The keys of a record made up from `schema`, or why it has none.
    pub fn example(&self, schema: &Arc<Schema>, origin: Origin<'_>) -> Result<Keys, String> {
        let reader = self.prepare(schema).reader;
        let datum = reader
            .schema
            .example()
            .ok_or("the schema has no value of a sane size")?;
        let mut buffers = ReadBuffers::default();
        let change = reader
            .read_as_upsert(&datum, &mut buffers)
            .map_err(|rejection| rejection.to_string())?;
        let row = change.row();
        let table = self.table();
        let mut keys = Keys::default();
        table
            .generate(
                &table.with_example_time(&row),
                origin,
                Window::ALL_TIME,
                &mut keys,
            )
            .map_err(|error| error.message)?;
        Ok(keys)
    }

    /// Compiles a schema. There is no registry here, so `latest` means the schema itself.
    pub(crate) fn prepare(&self, schema: &Arc<Schema>) -> Prepared {
        let reader = match &self.settings().reader_schema {
            ReaderSchema::Fixed(reader) => Some(reader),
            ReaderSchema::Writer | ReaderSchema::Latest => None,
        };
        Prepared::for_values(self, schema, reader)
    }
}

impl Prepared {
    pub(crate) fn review(&self, rules: &Rules) -> Vec<Finding> {
        let mut findings = self.review_fields(rules);
        findings.extend(self.storable.findings());
        let AvroReader { schema, form, .. } = &self.reader;
        if let Some(json) = rules.json() {
            findings.extend(json.review(rules.settings(), rules.table(), schema, &form.row()));
        }
        if rules.mends() && *form != Form::Heartbeat {
            findings.extend(Mender::new(rules, schema).review(rules));
        }
        let mismatch = self.resolution.as_ref().and_then(Resolution::mismatch);
        findings.extend(mismatch.map(|why| Finding {
            fatal: false,
            message: format!("the reader schema cannot read all that this schema allows: {why}"),
        }));
        let no_keyed_row = self
            .cutter
            .as_ref()
            .and_then(|cutter| cutter.as_ref().err());
        for why in self
            .encrypted
            .iter()
            .chain(no_keyed_row)
            .chain(&self.question)
        {
            findings.push(Finding {
                fatal: true,
                message: why.clone(),
            });
        }
        if self.cutter.is_some() && matches!(self.reader.form, Form::UnopenedEnvelope) {
            findings.push(Finding {
                fatal: false,
                message:
                    "each keyed row will hold a whole envelope, and no delete will be marked; \
                          set [input] unwrap = \"debezium\""
                        .into(),
            });
        }
        findings
    }

    fn review_fields(&self, rules: &Rules) -> Vec<Finding> {
        if matches!(self.reader.form, Form::Heartbeat) {
            return Vec::new();
        }
        let mut findings = Vec::new();
        for (slot, field) in rules.table().fields().iter().enumerate() {
            let declared = self.reader.declared(slot);
            let advice = matches!(declared[..], [Field::Absent { .. }])
                .then(|| advice_on_absent(&field.name, self.reader.form, &self.reader.schema));
            let mut own = rules
                .table()
                .review(slot, self.reader.column_type(slot), &declared);
            if own.is_empty() {
                own.extend(self.review_connect_name(rules, slot));
            }
            for mut finding in own {
                finding.message += advice.as_deref().unwrap_or_default();
                findings.push(finding);
            }
        }
        if self.path_is_dates_only(rules) {
            findings.extend(rules.date_only_finding());
        }
        findings.extend(self.decider.ordering.finding());
        findings.extend(times::review(
            rules,
            &self.reader.schema,
            &self.reader.form.row(),
        ));
        findings.extend(self.review_arrays(rules));
        findings
    }

    fn review_connect_name(&self, rules: &Rules, slot: usize) -> Option<Finding> {
        let steps = &rules.table().fields()[slot].steps;
        let path = debezium::locate(
            rules.table(),
            &self.reader.schema,
            &self.reader.form.row(),
            steps,
        );
        let column = self.reader.schema.column(&path)?;
        let has_logical_type = self.reader.declared(slot).iter().any(
            |field| matches!(field, Field::Found { logical, .. } if *logical != Logical::None),
        );
        let unit = column.time_type().filter(|_| !has_logical_type)?.into();
        rules
            .table()
            .review_unit(slot, column.connect_name()?, unit)
    }

    fn review_arrays(&self, rules: &Rules) -> Option<Finding> {
        let fields = self
            .decider
            .nullable_arrays
            .as_ref()
            .filter(|_| !rules.stores_null_items())?;
        let effect = match rules.settings().policy.null_in_array {
            NullInArray::Forward => "fails the writer's whole batch",
            NullInArray::Auto | NullInArray::DeadLetter => "makes its record a dead letter",
        };
        Some(Finding {
            fatal: false,
            message: format!(
                "an array in {fields} may hold a null, which {effect}; to store it, {NULL_ITEM_ADVICE}"
            ),
        })
    }

    /// Whether every field of the path is a formatted time, or is declared as a date.
    fn path_is_dates_only(&self, rules: &Rules) -> bool {
        let is_date = |field: &Field<'_>| {
            matches!(
                field,
                Field::Found {
                    logical: Logical::Date,
                    ..
                }
            )
        };
        let mut fields = rules.table().fields().iter().enumerate();
        rules.table().is_partitioned()
            && fields.all(|(slot, field)| {
                field.role != Role::Partition || self.reader.declared(slot).iter().any(is_date)
            })
    }
}

fn advice_on_absent(name: &str, form: Form, schema: &Schema) -> String {
    let names = schema.field_names();
    let names = names.iter().filter_map(|name| match form {
        Form::Envelope => name.strip_prefix("after."),
        _ => Some(name),
    });
    match (form, text::nearest(name, names)) {
        (Form::Envelope, _) if origins_in_envelope(name).is_some() => {
            "; Hudi Streamer's Debezium sources add that column, and with [hudi] writer = \
             \"streamer\" lakekey does too, if the envelope holds it in one field"
                .into()
        }
        (Form::UnopenedEnvelope, _) => UNWRAP_ADVICE.into(),
        (_, Some(nearest)) => format!("; did you mean \"{nearest}\"?"),
        (_, None) => String::new(),
    }
}
