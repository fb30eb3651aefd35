//! Any bytes as a message. The choice of requested fields must not change whether a datum is valid,
//! or where it ends.

#![no_main]

use std::sync::{Arc, LazyLock};

use lakekey_core::avro::{Plan, Schema, Scratch};
use lakekey_core::framing::{Apicurio, Framing, Part};
use lakekey_core::value::Fields;

const NAMES: [&str; 10] = ["a", "a.b", "a.a.d", "b", "b.x", "c", "f", "g", "h", "x"];

/// One plan that requests every name, and one that requests none.
static PLANS: LazyLock<[Plan; 2]> = LazyLock::new(|| {
    let schema = Arc::new(Schema::parse(include_str!("../every_type.avsc"), &[]).unwrap());
    let paths = NAMES.map(|name| name.split('.').map(str::to_owned).collect());
    [Plan::compile(&schema, &paths), Plan::compile(&schema, &[])]
});

libfuzzer_sys::fuzz_target!(|datum: &[u8]| {
    let apicurio = Framing::Apicurio(Apicurio::default());
    for framing in [Framing::Confluent, apicurio, Framing::Glue] {
        let named = framing.value_headers().iter().map(|name| (*name, datum));
        for headers in [Vec::new(), named.collect()] {
            if let Ok(framed) = framing.unframe(datum, &headers, Part::Value) {
                let _ = framed.body.datum(&mut Vec::new());
            }
        }
    }

    let [requesting, skipping] = &*PLANS;
    let mut scratch = Scratch::default();
    let size = skipping
        .read(datum, &mut scratch)
        .map(|row| row.size())
        .ok();
    match requesting.read(datum, &mut scratch) {
        Ok(row) => {
            (0..NAMES.len()).for_each(|slot| _ = row.get(slot));
            assert_eq!(Some(row.size()), size);
            assert!(
                requesting
                    .read(&datum[..row.size() - 1], &mut Scratch::default())
                    .is_err()
            );
        }
        // The plans inline different routines, so one may reach the depth limit before the other.
        Err(error) => assert!(size.is_none() || error.to_string().contains("nested")),
    }
});
