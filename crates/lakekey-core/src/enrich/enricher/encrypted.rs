//! Rejects encrypted key and path fields, since their ciphertext differs each time that it is
//! written.

use crate::avro::Schema;
use crate::enrich::read::avro::AvroReader;
use crate::enrich::read::debezium;
use crate::enrich::read::form::Form;
use crate::enrich::rules::Rules;

/// Why the records that were written with `writer` have no usable key or path.
pub(crate) fn objection(rules: &Rules, writer: &Schema, reader: &AvroReader) -> Option<String> {
    if writer.is_wholly_encrypted() {
        return Some(
            "the schema's rules encrypt the whole value, which lakekey cannot read".into(),
        );
    }
    let rows = match reader.form {
        Form::Heartbeat => Vec::new(),
        Form::Envelope => vec![vec!["after".to_owned()], vec!["before".to_owned()]],
        Form::Flat | Form::UnopenedEnvelope => vec![Vec::new()],
    };
    let table = rules.table();
    let field = table.fields().iter().find(|field| {
        rows.iter().any(|row| {
            let steps = debezium::locate(table, &reader.schema, row, &field.steps);
            writer.encrypts(&steps, &reader.schema)
        })
    })?;
    Some(format!(
        "field {:?} is encrypted by the schema's rules, and its ciphertext differs each time, so it \
         cannot be part of a key or a path; use a field that is not encrypted",
        field.name
    ))
}
