//! Any text as a schema. One that parses must give a plan that reads the schema's own example.

#![no_main]

use std::sync::Arc;

use lakekey_core::avro::{Plan, Schema, Scratch};
use lakekey_core::json::Json;
use lakekey_core::value::Fields;

libfuzzer_sys::fuzz_target!(|input: &str| {
    if serde_json::from_str::<serde_json::Value>(input).is_ok() {
        Json::parse(input).expect("serde_json accepts it");
    }
    let texts: Vec<_> = input.split('\0').collect();
    let Ok(schema) = Schema::parse(texts[0], &texts[1..]).map(Arc::new) else {
        return;
    };
    schema.looks_like_debezium();
    let names = schema.field_names();
    let paths: Vec<Vec<_>> = names
        .iter()
        .take(20)
        .map(|name| name.split('.').map(str::to_owned).collect())
        .collect();
    let plan = Plan::compile(&schema, &paths);
    let mut scratch = Scratch::default();
    if let Some(example) = schema.example() {
        let row = plan
            .read(&example, &mut scratch)
            .expect("an example fits its schema");
        assert_eq!(row.size(), example.len());
        for slot in 0..paths.len() {
            row.get(slot);
            assert!(!plan.declared(slot).is_empty());
        }
    }
    // The text serves as a datum too, so that odd schemas meet odd bytes.
    if let Ok(row) = plan.read(texts[texts.len() - 1].as_bytes(), &mut scratch) {
        (0..paths.len()).for_each(|slot| _ = row.get(slot));
    }
});
