//! Ciphertext differs each time that a value is written, so it makes no key and no path.

use super::reader::{Form, Reader};
use super::{Rules, debezium};
use crate::avro::Schema;

/// Why the records that were written with `writer` have no usable key or path.
pub(super) fn objection(rules: &Rules, writer: &Schema, reader: &Reader) -> Option<String> {
    if writer.is_wholly_encrypted() {
        return Some(
            "the schema's rules encrypt the whole value, which lakekey cannot read".into(),
        );
    }
    let rows = match reader.form {
        Form::Heartbeat => Vec::new(),
        Form::Envelope(_) => vec![vec!["after".to_owned()], vec!["before".to_owned()]],
        Form::Flat | Form::UnopenedEnvelope => vec![Vec::new()],
    };
    let generator = rules.generator();
    let field = generator.fields().iter().find(|field| {
        rows.iter().any(|row| {
            let steps = debezium::locate(generator, &reader.schema, row, &field.steps);
            writer.encrypts(&steps, &reader.schema)
        })
    })?;
    Some(format!(
        "field {:?} is encrypted by the schema's rules, and its ciphertext differs each time, so it \
         cannot be part of a key or a path; use a field that is not encrypted",
        field.name
    ))
}
