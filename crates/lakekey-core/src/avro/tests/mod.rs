//! The parser and the reader together, on chosen inputs and on random ones.

mod datums;
mod random;
mod schemas;

use std::sync::Arc;

use super::{Plan, Schema, Scratch};
use crate::value::{Field, Fields, Logical, Shape, Value};

/// A record with these fields, each given as a name and the JSON of its type.
fn record(name: &str, fields: &[(&str, &str)]) -> String {
    let fields: Vec<_> = fields
        .iter()
        .map(|(name, kind)| format!(r#"{{"name":"{name}","type":{kind}}}"#))
        .collect();
    format!(
        r#"{{"type":"record","name":"{name}","fields":[{}]}}"#,
        fields.join(",")
    )
}

#[track_caller]
fn plan(schema: &str, names: &[&str]) -> Plan {
    let paths: Vec<_> = names
        .iter()
        .map(|name| name.split('.').map(str::to_owned).collect())
        .collect();
    Plan::compile(&Arc::new(Schema::parse(schema, &[]).unwrap()), &paths)
}

fn plain(value: Value<'_>) -> Field<'_> {
    Field::Found {
        value,
        logical: Logical::None,
        shape: Shape::Plain,
    }
}

#[track_caller]
fn assert_reads(plan: &Plan, datum: &[u8], expected: &[Field<'_>]) {
    let mut scratch = Scratch::default();
    let row = plan.read(datum, &mut scratch).unwrap();
    assert_eq!(
        (0..plan.slots)
            .map(|slot| row.get(slot))
            .collect::<Vec<_>>(),
        expected
    );
}

#[track_caller]
fn refusal(plan: &Plan, datum: &[u8]) -> String {
    plan.read(datum, &mut Scratch::default())
        .err()
        .expect("the datum was accepted")
        .to_string()
}
