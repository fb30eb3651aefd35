//! What a schema means for the table, before any of its records is read.

use std::sync::Arc;

use super::debezium;
use super::policy::NULL_ITEM_ADVICE;
use super::prepared::Prepared;
use super::reader::{Form, Reader, UNWRAP_ADVICE};
use super::{ReaderSchema, Rules};
use crate::avro::Schema;
use crate::table::hudi::{Finding, Role, origins_in_envelope};
use crate::table::{Keys, Origin};
use crate::text;
use crate::value::{Field, Logical};

impl Rules {
    /// What the types that `schema` declares mean for the keys, the routing and the writer.
    pub fn review(&self, schema: &Arc<Schema>) -> Vec<Finding> {
        self.prepare(schema).review(self)
    }

    /// The keys of a record made up from `schema`, or why it has none.
    pub fn example(&self, schema: &Arc<Schema>, origin: Origin<'_>) -> Result<Keys, String> {
        self.prepare(schema).reader.example(self, origin)
    }

    /// With no registry to ask, a schema counts as the newest of its subject.
    pub(super) fn prepare(&self, schema: &Arc<Schema>) -> Prepared {
        let reader = match &self.settings().reader_schema {
            ReaderSchema::Fixed(reader) => Some(reader),
            ReaderSchema::Writer | ReaderSchema::Latest => None,
        };
        Prepared::for_values(self, schema, reader)
    }
}

impl Reader {
    pub(super) fn review(&self, rules: &Rules) -> Vec<Finding> {
        if matches!(self.form, Form::Heartbeat) {
            return Vec::new();
        }
        let mut findings = Vec::new();
        for (slot, field) in rules.generator().fields().iter().enumerate() {
            let declared = self.declared(slot);
            let advice = matches!(declared[..], [Field::Absent { .. }])
                .then(|| advice_on_absent(&field.name, self.form, &self.schema));
            let mut own = rules
                .generator()
                .review(slot, self.column_type(slot), &declared);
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
        findings.extend(self.ordering.finding());
        findings.extend(self.review_arrays(rules));
        for (fields, kind) in [
            (&self.awkward.empty_records, "a record with no fields"),
            (&self.awkward.recursive, "a recursive type"),
        ] {
            findings.extend((!fields.is_empty()).then(|| Finding {
                fatal: false,
                message: format!(
                    "{fields} holds {kind}, which Parquet cannot store; the writer fails unless it \
                     drops that column"
                ),
            }));
        }
        findings
    }

    fn review_connect_name(&self, rules: &Rules, slot: usize) -> Option<Finding> {
        let steps = &rules.generator().fields()[slot].steps;
        let path = debezium::locate(rules.generator(), &self.schema, &self.form.row(), steps);
        let column = self.schema.column(&path)?;
        let has_logical_type = (self.declared(slot).iter()).any(
            |field| matches!(field, Field::Found { logical, .. } if *logical != Logical::None),
        );
        let unit = column.time_type().filter(|_| !has_logical_type)?.into();
        (rules.generator()).review_unit(slot, column.connect_name()?, unit)
    }

    fn review_arrays(&self, rules: &Rules) -> Option<Finding> {
        let fields = &self.awkward.nullable_arrays;
        (!fields.is_empty() && !rules.generator().stores_null_items()).then(|| Finding {
            fatal: false,
            message: format!(
                "an array in {fields} may hold a null, which fails the writer's whole batch; \
                 {NULL_ITEM_ADVICE}, or hold such records back with [output] null_in_array = \
                 \"dead-letter\""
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
        let mut fields = rules.generator().fields().iter().enumerate();
        rules.generator().is_partitioned()
            && fields.all(|(slot, field)| {
                field.role != Role::Partition || self.declared(slot).iter().any(is_date)
            })
    }
}

fn advice_on_absent(name: &str, form: Form, schema: &Schema) -> String {
    let names = schema.field_names();
    let names = names.iter().filter_map(|name| match form {
        Form::Envelope(_) => name.strip_prefix("after."),
        _ => Some(name),
    });
    match (form, text::nearest(name, names)) {
        (Form::Envelope(_), _) if origins_in_envelope(name).is_some() => {
            "; Hudi Streamer's Debezium sources add that column, and with [hudi] writer = \
             \"streamer\" lakekey does too, if the envelope holds it in one field"
                .into()
        }
        (Form::UnopenedEnvelope, _) => UNWRAP_ADVICE.into(),
        (_, Some(nearest)) => format!("; did you mean \"{nearest}\"?"),
        (_, None) => String::new(),
    }
}
