use std::sync::Arc;

use serde_json::{Value, json};

use super::*;
use crate::avro::Schema;
use crate::enrich::{EnrichSettings, Rules};
use crate::hudi::{self, KeyedFields};

/// Keyed by `id`, filed by `day` and ordered by `version`.
fn rules(is_keyed: bool) -> Rules {
    rules_of("1.1.1", is_keyed)
}

fn rules_of(release: &str, is_keyed: bool) -> Rules {
    let options = [
        ("recordkey", "id"),
        ("partitionpath", "day"),
        ("precombine", "version"),
    ];
    let option = |(name, field): (_, &str)| {
        (
            format!("hoodie.datasource.write.{name}.field"),
            field.into(),
        )
    };
    let hudi = hudi::HudiSettings {
        version: release.into(),
        options: options.map(option).into(),
        ..Default::default()
    };
    let settings = EnrichSettings {
        keyed: is_keyed.then(KeyedFields::default),
        ..EnrichSettings::default()
    };
    Rules::new(&hudi, settings, 0).unwrap()
}

fn columns(rules: &Rules, record: &str, fields: &[Value]) -> RowColumns {
    let text = json!({"type": "record", "name": record, "fields": fields}).to_string();
    rules
        .row_columns(&Arc::new(Schema::parse(&text, &[]).unwrap()))
        .unwrap()
}

fn field(name: &str, kind: impl Into<Value>) -> Value {
    json!({"name": name, "type": kind.into()})
}

fn harms_under(rules: &Rules, old: &[Value], new: &[Value]) -> Vec<String> {
    let mut history = ColumnHistory::default();
    history.enter(&columns(rules, "Row", old));
    let new = columns(rules, "Row", new);
    let harms = history.harms(&new);
    history.enter(&new);
    assert_eq!(
        history.harms(&new),
        [""; 0],
        "a schema that is entered passes"
    );
    harms
}

fn harms(old: &[Value], new: &[Value]) -> Vec<String> {
    harms_under(&rules(true), old, new)
}

fn debezium(kind: &str, name: &str) -> Value {
    json!({"type": kind, "connect.name": format!("io.debezium.{name}")})
}

fn decimal(precision: u32, scale: u32) -> Value {
    json!({"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale})
}

#[test]
fn a_change_of_meaning_names_its_column() {
    let millis = debezium("long", "time.Timestamp");
    let micros = debezium("long", "time.MicroTimestamp");
    let array = |items: &Value| json!({"type": "array", "items": ["null", items]});
    let within = |kind: &Value| json!({"type": "record", "name": "In", "fields": [field("at", kind.clone())]});
    for (name, old, new) in [
        ("seen", millis.clone(), micros.clone()),
        (
            "seen",
            json!(["null", micros]),
            debezium("string", "time.ZonedTimestamp"),
        ),
        ("seen", array(&millis), array(&micros)),
        ("seen", within(&millis), within(&micros)),
        ("total", decimal(10, 2), decimal(12, 2)),
        ("id", decimal(10, 0), decimal(10, 2)),
        ("id", json!("long"), json!("double")),
        ("id", json!("float"), json!("double")),
        ("id", json!("string"), json!("bytes")),
        (
            "day",
            json!("int"),
            json!({"type": "int", "logicalType": "date"}),
        ),
        ("version", micros.clone(), millis.clone()),
    ] {
        let harms = harms(&[field(name, old.clone())], &[field(name, new.clone())]);
        assert!(
            harms.len() == 1 && harms[0].contains(&format!("\"{name}")),
            "{old} to {new}: {harms:?}"
        );
    }
}

#[test]
fn a_widening_and_an_added_or_dropped_column_go_on() {
    for (name, old, new) in [
        ("id", json!("int"), json!("long")),
        ("id", json!("long"), json!("int")),
        ("total", json!("float"), json!(["null", "double"])),
        ("note", json!("string"), debezium("string", "data.Json")),
    ] {
        assert_eq!(harms(&[field(name, old)], &[field(name, new)]), [""; 0]);
    }
    let [a, b, c] = ["a", "b", "c"].map(|name| field(name, "string"));
    let both = [a.clone(), b.clone()];
    let shifted = [b, c];
    assert_eq!(harms(&both[..1], &both), [""; 0]);
    assert_eq!(harms(&both, &both[..1]), [""; 0]);
    assert_eq!(harms(&both, &shifted), [""; 0]);
    assert_eq!(harms(&both, &[a, field("n", "int")]), [""; 0]);
}

#[test]
fn a_rename_is_known_by_its_place_its_alias_or_its_letters() {
    let old = [
        field("a", "int"),
        field("city", "string"),
        field("z", "int"),
    ];
    let renamed = |middle: Value| [old[0].clone(), middle, old[2].clone()];
    let with_alias = json!({"name": "town", "aliases": ["city"], "type": "string"});
    for new in [
        field("town", "string"),
        with_alias.clone(),
        field("City", "string"),
    ] {
        let harms = harms(&old, &renamed(new));
        assert!(harms[0].contains("\"city\" has become"), "{harms:?}");
    }
    // Outside a change feed, a schema's author says with an alias that a field is the same.
    let plain = rules(false);
    assert_eq!(
        harms_under(&plain, &old, &renamed(field("town", "string"))),
        [""; 0]
    );
    assert_eq!(harms_under(&plain, &old, &renamed(with_alias)).len(), 1);
}

#[test]
fn a_field_of_the_path_may_neither_go_nor_come() {
    let whole = [field("id", "int"), field("day", "string")];
    for (old, new) in [(&whole[..], &whole[..1]), (&whole[..1], &whole[..])] {
        let harms = harms_under(&rules(false), old, new);
        assert!(harms[0].contains("partition field \"day\""), "{harms:?}");
    }
}

#[test]
fn a_record_of_another_name_may_lack_the_path_but_not_change_a_unit() {
    let rules = rules(false);
    let mut history = ColumnHistory::default();
    let seen = |unit| field("seen", debezium("long", unit));
    history.enter(&columns(
        &rules,
        "Order",
        &[
            field("id", "string"),
            field("day", "int"),
            seen("time.Timestamp"),
        ],
    ));
    assert_eq!(
        history.harms(&columns(&rules, "Refund", &[field("id", "int")])),
        [""; 0]
    );
    assert_eq!(
        history
            .harms(&columns(&rules, "Refund", &[seen("time.MicroTimestamp")]))
            .len(),
        1
    );
}

#[test]
fn an_old_release_cannot_lose_a_nested_field_that_takes_no_null() {
    let address = |fields: &[Value]| {
        let record = json!({"type": "record", "name": "Address", "fields": fields});
        [field("address", record)]
    };
    let city = field("city", "string");
    let required = address(&[city.clone(), field("zip", "int")]);
    let optional = address(&[city.clone(), field("zip", json!(["null", "int"]))]);
    let fewer = address(&[city]);
    let old = rules_of("0.15.0", true);
    assert!(harms_under(&old, &required, &fewer)[0].contains("\"address.zip\" is gone"));
    assert!(harms_under(&old, &optional, &fewer).is_empty());
    assert!(harms_under(&old, &required, &[]).is_empty());
    assert!(harms(&required, &fewer).is_empty());
}
