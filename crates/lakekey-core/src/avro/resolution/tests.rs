//! Replays the results of Java's Avro for pairs of schemas, which `tools/dev resolution` records.
#![expect(clippy::disallowed_methods, reason = "the cases are files")]

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;

use super::action::Resolution;
use super::run::{ResolutionScratch, ResolveError};
use crate::avro::Schema;

#[derive(Deserialize)]
struct Case {
    writer: String,
    reader: String,
    data: Vec<String>,
    /// Each datum, read and then written with the reader's schema. `None` where Java throws.
    expect: Vec<Option<String>>,
}

fn resolution(writer: &str, reader: &str) -> Resolution {
    let [writer, reader] = [writer, reader].map(|text| Schema::parse(text, &[]).unwrap());
    Resolution::new(&writer, &reader)
}

fn replay(path: &Path) {
    let mut read = 0;
    let mut refused = 0;
    let mut disagreements = Vec::new();
    let scratch = &mut ResolutionScratch::default();
    for line in std::fs::read_to_string(path).unwrap().lines() {
        let case: Case = serde_json::from_str(line).unwrap();
        let resolution = resolution(&case.writer, &case.reader);
        assert_eq!(case.data.len(), case.expect.len());
        for (datum, expected) in case.data.iter().zip(&case.expect) {
            let datum = STANDARD.decode(datum).unwrap();
            let expected = expected.as_ref().map(|text| STANDARD.decode(text).unwrap());
            match (resolution.apply(&datum, scratch), expected) {
                (Ok(ours), Some(theirs)) if ours == theirs => read += 1,
                (Err(ResolveError::Mismatch(_)), None) => refused += 1,
                (ours, theirs) => {
                    let Case { writer, reader, .. } = &case;
                    disagreements.push(format!(
                        "{writer}\n{reader}\n  {datum:?}\n  Java: {theirs:?}\n  lakekey: {ours:?}"
                    ));
                    break;
                }
            }
        }
    }
    let count = disagreements.len();
    println!("{read} records read alike; {refused} refused by both; {count} cases disagree");
    disagreements.sort_by_key(String::len);
    assert!(count == 0, "\n{}", disagreements[..count.min(5)].join("\n"));
    assert!(read > 0 && refused > 0);
}

#[test]
fn recorded_random_cases_are_read_as_java_reads_them() {
    replay(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/avro/resolution.jsonl"));
}

#[test]
#[ignore = "needs Java: tools/dev resolution runs it"]
fn a_file_of_answered_cases_agrees() {
    replay(std::env::var_os("LAKEKEY_VECTORS").unwrap().as_ref());
}

#[test]
fn damage_depth_and_size_end_in_an_error() {
    let list = |fields: &str| {
        let item = format!(r#"{{"type": "record", "name": "R", "fields": [{fields}]}}"#);
        format!(r#"{{"type": "array", "items": {item}}}"#)
    };
    let added = r#"{"name": "a", "type": "int", "default": 1}"#;
    let scratch = &mut ResolutionScratch::default();
    let of_nothing = resolution(&list(""), &list(added));
    assert_eq!(of_nothing.apply(&[4, 0], scratch), Ok(&[4, 2, 2, 0][..]));
    assert!(matches!(
        of_nothing.apply(&[4], scratch),
        Err(ResolveError::Damaged(_))
    ));
    let billions = [0xfe, 0xff, 0xff, 0xff, 0x0f, 0];
    assert_eq!(
        of_nothing.apply(&billions, scratch),
        Err(ResolveError::TooLarge)
    );

    let link = r#"{"name": "next", "type": ["null", "R"]}"#;
    let chain = resolution(&list(link), &list(&format!("{link}, {added}")));
    let error = chain.apply(&[2; 10_000], scratch).unwrap_err();
    assert!(error.to_string().contains("levels deep"), "{error}");
}
