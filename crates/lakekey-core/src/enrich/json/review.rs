//! Names the columns of a JSON schema that the table's writer would garble.

use super::rules::JsonRules;
use crate::avro::Schema;
use crate::avro::schema::{Annotation, Type};
use crate::convert::Converter;
use crate::enrich::settings::EnrichSettings;
use crate::hudi::{Finding, Table, Writer};

impl JsonRules {
    /// Only Streamer's converter is known beforehand. What Spark's makes of a value depends on how
    /// it is written, and is found in the records.
    pub(crate) fn review(
        &self,
        settings: &EnrichSettings,
        table: &Table,
        schema: &Schema,
        row: &[String],
    ) -> Vec<Finding> {
        let converter = self.of_writer.converter;
        if table.writer() != Writer::Streamer {
            return Vec::new();
        }
        let is_embedded = self
            .types
            .as_ref()
            .is_none_or(|types| !std::ptr::eq(&*types.schema, schema));
        let is_from_connect = is_embedded || schema.is_from_debezium();
        let mut findings = Vec::new();
        let mut add = |fatal, message| findings.push(Finding { fatal, message });
        if is_embedded && settings.keyed.is_none() {
            let why = "Streamer does not take a payload out of Connect's wrapper, so every column would be null";
            add(true, format!("{why}; set [output] value = \"keyed-row\""));
        }
        for (steps, column) in schema.columns(row) {
            let harm = column
                .types()
                .first()
                .and_then(|kind| harm(kind, converter, is_from_connect));
            if let Some(harm) = harm {
                add(
                    false,
                    format!(
                        "the column {:?} would be garbled: {} {harm}",
                        steps.join("."),
                        converter.name()
                    ),
                );
            }
        }
        findings
    }
}

fn harm(kind: &Type, converter: Converter, is_from_connect: bool) -> Option<&'static str> {
    Some(match (kind, converter) {
        (Type::Bytes(Annotation::Decimal { .. }), Converter::HudiUntyped) => {
            "stores a decimal's text as its bytes; declare it as a string, or use Hudi 1.0.2 or later"
        }
        _ if !is_from_connect => return None,
        (Type::Bytes(Annotation::Decimal { .. }), Converter::HudiTyped | Converter::Spark) => {
            "cannot read a decimal in base64; give the connector decimal.format=NUMERIC"
        }
        (Type::Bytes(Annotation::None), _) if converter.is_hudi() => {
            "stores base64 as it is, without decoding it"
        }
        (
            Type::Long(Annotation::Timestamp { .. }) | Type::Int(Annotation::Date),
            Converter::Spark,
        ) => "does not read the number of a date or a timestamp in its declared unit",
        _ => return None,
    })
}
