use std::sync::Arc;

use serde_json::{Value, json};

use super::rig::*;
use crate::avro::{Schema, encode_value};
use crate::enrich::*;
use crate::hudi::{HudiSettings, KeyedFields, Writer};
use crate::json::Json;
use crate::table::event_time::Unit;

const ORDERING: (&str, &str) = ("hoodie.datasource.write.precombine.field", "updated");
const SECONDS: i64 = MARCH_1 / 1000;

fn rule(field: &str) -> MendRule {
    MendRule {
        field: field.into(),
        ..MendRule::default()
    }
}

fn in_units(field: &str) -> MendRule {
    MendRule {
        units: vec![Unit::Seconds, Unit::Microseconds],
        ..rule(field)
    }
}

fn rules() -> Vec<MendRule> {
    vec![
        MendRule {
            from: Some("updated".into()),
            value: Some("2020-01-01T00:00:00Z".into()),
            ..in_units("at")
        },
        in_units("updated"),
        MendRule {
            value: Some("ZZ".into()),
            ..rule("country")
        },
    ]
}

type Encode = fn(&Value) -> Vec<u8>;

/// A rig for each format, with what turns a row into its value.
fn both(hudi: &HudiSettings, mend: &[MendRule]) -> [(Rig, Encode); 2] {
    let rig = |settings| {
        Rig::new(
            hudi,
            EnrichSettings {
                mend: mend.into(),
                ..settings
            },
        )
    };
    [
        (rig(EnrichSettings::default()), avro),
        (rig(json_input(Some(ORDER))), |row| {
            format!("{row:#}").into_bytes()
        }),
    ]
}

fn avro(row: &Value) -> Vec<u8> {
    let schema = Schema::parse(ORDER, &[]).unwrap();
    let datum = encode_value(
        &schema,
        schema.root(),
        &Json::parse(&row.to_string()).unwrap(),
    );
    [vec![0, 0, 0, 0, 1], datum.unwrap()].concat()
}

fn originals(sent: &Sent) -> Value {
    sent.headers
        .get("lakekey.mended")
        .map_or(json!({}), |text| text.parse().unwrap())
}

#[test]
fn a_stream_with_mixed_units_and_nulls_comes_out_as_the_clean_stream_byte_for_byte() {
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        for (mut rig, encode) in both(&hudi(Writer::Avro, &[ORDERING]), &rules()) {
            for _ in 0..100 {
                let [at, updated] = [(); 2].map(|()| random.i64(631_152_000..NOW / 1000) * 1000);
                let note = "é\"".repeat(random.usize(..80));
                let mut clean = json!({"id": random.i64(..), "country": "IN", "at": at, "updated": updated, "note": note});
                let mut sent = clean.clone();
                let mut expected = json!({});
                for (field, ms) in [("updated", updated), ("at", at)] {
                    sent[field] = match random.u8(..4) {
                        0 => json!(ms / 1000),
                        1 => json!(ms * 1000),
                        2 if field == "at" => {
                            clean["at"] = updated.into();
                            Value::Null
                        }
                        _ => continue,
                    };
                    expected[field] = sent[field].clone();
                }
                let mended = rig.send(encode(&sent)).unwrap();
                assert_eq!(originals(&mended), expected, "seed {seed}");
                let untouched = rig.send(encode(&clean)).unwrap();
                assert_eq!(originals(&untouched), json!({}), "seed {seed}");
                assert_eq!(untouched.value, Some(encode(&clean)), "seed {seed}");
                assert_eq!(
                    (mended.keys(), &mended.value),
                    (untouched.keys(), &untouched.value),
                    "seed {seed}"
                );
            }
        }
    }
}

#[test]
fn a_null_takes_the_constant_when_its_source_is_no_good() {
    for (mut rig, encode) in both(&hudi(Writer::Avro, &[]), &rules()) {
        let sent = rig.send(encode(&json!({"id": 1, "updated": 5}))).unwrap();
        assert_eq!(sent.keys(), ["1", "ZZ/2020/01/01"]);
        assert_eq!(originals(&sent), json!({"at": null, "country": null}));
    }
}

#[test]
fn a_value_with_no_plausible_reading_or_with_two_is_left_alone() {
    for (mut rig, encode) in both(&hudi(Writer::Avro, &[]), &rules()) {
        rig.refuses(encode(&json!({"id": 1, "at": 0})), &["too_old"]);
        rig.refuses(encode(&json!({"id": 1, "at": NOW * 2})), &["future"]);
    }
    let formats = ["dd/MM/yyyy HH:mm", "MM/dd/yyyy HH:mm"]
        .map(String::from)
        .into();
    let settings = EnrichSettings {
        mend: vec![MendRule {
            formats,
            ..rule("at")
        }],
        ..json_input(Some(ORDER))
    };
    let mut rig = Rig::new(&hudi(Writer::Avro, &[]), settings);
    let at = |text: &str| format!(r#"{{"id":1,"country":"IN","at":"{text}"}}"#);
    rig.refuses(at("01/02/2026 00:00"), &["bad_value", "01/02/2026"]);
    assert_eq!(
        rig.send(at("13/02/2026 00:00")).unwrap().text(),
        r#"{"id":1,"country":"IN","at":1770940800000}"#
    );
    assert_eq!(
        rig.send(at("02/02/2026 00:00")).unwrap().keys()[1],
        "IN/2026/02/02"
    );
}

#[test]
fn text_is_rewritten_in_the_first_input_format() {
    let options = [
        (
            "hoodie.datasource.write.partitionpath.field",
            "note:TIMESTAMP",
        ),
        ("hoodie.keygen.timebased.timestamp.type", "DATE_STRING"),
        (
            "hoodie.keygen.timebased.input.dateformat",
            "yyyy-MM-dd HH:mm:ss,yyyyMMdd",
        ),
    ];
    let mend = [MendRule {
        formats: vec!["dd/MM/yyyy HH:mm".into()],
        ..in_units("note")
    }];
    for (mut rig, encode) in both(&hudi(Writer::Avro, &options), &mend) {
        for (given, stored) in [
            ("01/03/2026 09:30", "2026-03-01 09:30:00"),
            ("1772323200", "2026-03-01 00:00:00"),
            ("20260301", "20260301"),
        ] {
            let sent = rig.send(encode(&json!({"id": 1, "note": given}))).unwrap();
            assert_eq!(sent.value, Some(encode(&json!({"id": 1, "note": stored}))));
            assert_eq!(sent.keys()[1], "2026/03/01");
        }
    }
}

#[test]
fn a_delete_is_mended_like_its_row_but_a_column_that_was_not_logged_stays_null() {
    let settings = EnrichSettings {
        unwrap: Unwrap::Debezium,
        keyed: Some(KeyedFields::default()),
        mend: rules(),
        ..json_input(Some(ORDER))
    };
    let mut rig = Rig::new(&hudi(Writer::Avro, &[]), settings);
    let sent = rig
        .send(format!(
            r#"{{"op":"d","before":{{"id":1,"at":{SECONDS},"note":"x"}}}}"#
        ))
        .unwrap();
    assert!(sent.text().ends_with(&format!(
        r#"true,"id":1,"at":{MARCH_1},"note":"x","country":"ZZ"}}"#
    )));
    assert_eq!(originals(&sent), json!({"at": SECONDS, "country": null}));
    rig.refuses(r#"{"op":"d","before":{"id":1}}"#, &["incomplete_delete"]);
}

#[test]
fn a_rule_that_can_do_nothing_is_reported() {
    let mend = [
        in_units("absent"),
        MendRule {
            value: Some("many".into()),
            ..rule("updated")
        },
    ];
    for (mut rig, encode) in both(&hudi(Writer::Avro, &[]), &mend) {
        rig.send(encode(&json!({"id": 1, "at": MARCH_1}))).unwrap();
        let findings = rig.findings();
        assert!(
            findings.contains("[mend.absent] names")
                && findings.contains("[mend.updated] has a value"),
            "{findings}"
        );
    }
}

#[test]
fn a_stored_row_can_be_mended_by_itself() {
    let settings = EnrichSettings {
        mend: rules(),
        ..EnrichSettings::default()
    };
    let rules = Rules::new(&hudi(Writer::Avro, &[]), settings, NOW).unwrap();
    let schema = Arc::new(Schema::parse(ORDER, &[]).unwrap());
    let [bad, good] = [SECONDS, MARCH_1]
        .map(|at| avro(&json!({"id": 1, "country": "IN", "at": at}))[5..].to_vec());
    assert_eq!(rules.mend(&schema, &good, NOW), None);
    assert_eq!(rules.mend(&schema, &bad, NOW), Some(good));
}

fn cure(rows: &[Value]) -> Option<(u64, String)> {
    let rules = Rules::new(
        &hudi(Writer::Avro, &[ORDERING]),
        json_input(Some(ORDER)),
        NOW,
    )
    .unwrap();
    let mut enricher = Enricher::new(rules.clone());
    let mut cures = Cures::new(&rules, NOW);
    for text in rows.iter().map(Value::to_string) {
        let verdict = enricher.process_text(text.as_bytes(), super::SOURCE, NOW);
        cures.note(&verdict, || Some(Content::Json(text.clone().into())));
    }
    cures.finish().map(|cure| (cure.cured, cure.toml))
}

#[test]
fn the_proposed_rules_cover_the_ordering_field_and_count_what_they_cure() {
    let row =
        |at: Value, updated: i64| json!({"id": 1, "country": "IN", "at": at, "updated": updated});
    let in_seconds = row(json!(SECONDS), SECONDS);
    let rows = [
        in_seconds.clone(),
        in_seconds.clone(),
        row(json!(null), MARCH_1),
        row(json!("01/02/2026 10:00"), MARCH_1),
        row(json!("13/02/2026 10:00"), MARCH_1),
        row(json!(0), MARCH_1),
        row(json!(MARCH_1), MARCH_1),
    ];
    let expected = "[mend.at]
units = [\"seconds\"]  # cures 2
formats = [\"dd/MM/yyyy HH:mm\"]  # cures 2
from = \"updated\"  # cures 1
[mend.updated]  # if this field is meant to be in the unit of the path's time
units = [\"seconds\"]  # cures 2
";
    assert_eq!(cure(&rows), Some((5, expected.into())));
    assert_eq!(cure(&rows[5..]), None);
    assert!(
        cure(&rows[3..4])
            .unwrap()
            .1
            .contains("dd/MM/yyyy HH:mm fits too")
    );
    let always_in_seconds = [in_seconds, row(json!(MARCH_1), SECONDS)];
    assert!(!cure(&always_in_seconds).unwrap().1.contains("updated"));
}
