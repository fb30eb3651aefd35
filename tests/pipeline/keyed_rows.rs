//! `value = "keyed-row"`: the rows, and the schemas that are registered for them.

use serde_json::{Value, json};

use crate::support::keyed::*;
use crate::support::*;

const COUPON: &str = r#"{"name": "coupon", "type": "string", "default": ""}"#;
const GIFT: &str = r#"{"name": "gift", "type": "boolean", "default": false}"#;

/// An order of a later schema, whose added fields take their defaults.
fn order_of(id: u32, schema: &str, key: &str) -> Event {
    let fields = json!({"note": "", "id": key, "country": "IN", "at": MARCH_1});
    Event::of(framed(id, schema, fields))
}

fn last_fields(stage: &Stage, topic: &str) -> Vec<String> {
    let last = |version: &Value| {
        let schema: Value = serde_json::from_str(version["schema"].as_str().unwrap()).unwrap();
        let field = schema["fields"].as_array().unwrap().last().unwrap();
        field["name"].as_str().unwrap().to_owned()
    };
    stage.schemas_of(topic).iter().map(last).collect()
}

#[test]
fn a_keyed_row_is_four_fields_and_then_the_original_bytes() {
    let stage = Stage::on_mock();
    let events = [
        Event::of("junk"),
        order("a", "IN").header("trace", Some(b"t")),
    ];
    stage.produce("in", &events);
    stage.enrich(KEYED);

    let original = &events[1].value.as_ref().unwrap()[5..];
    let expected = [b"\0\0\0\0\x64\x02a\x1aIN/2026/03/01\x02\0", original].concat();
    let record = &stage.read("out")[0];
    assert_eq!(record.value, Some(expected));
    assert_eq!((record.header("trace"), &record.key), ("t", &events[1].key));
    assert_eq!(column(&stage.keyed_rows("out"), "country"), json!(["IN"]));
    assert_eq!(stage.read("dlq")[0].value, events[0].value);
}

#[test]
fn an_id_in_a_header_stays_in_a_header_and_a_guid_stays_a_guid() {
    let stage = Stage::on_mock();
    stage.evolve(ORDER_ID, ORDER);
    let bare = Event::of(&order("a", "IN").value.unwrap()[5..]);
    let guid = |id: u128| [&[1], &id.to_be_bytes()[..]].concat();
    let named = |name: &[u8]| bare.clone().header("__value_schema_id", Some(name));
    stage.produce("in", &[named(&[0, 0, 0, 0, 1]), named(&guid(1))]);
    stage.enrich(KEYED);

    let records = stage.read("out");
    let schemas = stage.schemas_of("out");
    assert_eq!((records.len(), schemas.len()), (2, 1));
    for (record, expected) in records.iter().zip([vec![0, 0, 0, 0, 101], guid(101)]) {
        let names = record
            .headers
            .iter()
            .filter(|(name, _)| name == "__value_schema_id");
        assert_eq!(
            names.map(|(_, id)| id.clone()).collect::<Vec<_>>(),
            [Some(expected)]
        );
        assert_eq!(
            decode(&schemas[0], record.value.as_ref().unwrap())["id"],
            "a"
        );
    }
}

#[test]
fn versions_are_registered_oldest_first_in_whatever_order_records_come() {
    let stage = Stage::on_mock();
    let second = order_schema_with(COUPON);
    let third = order_schema_with(&format!("{COUPON}, {GIFT}"));
    // Ids need not rise with versions: a schema keeps the id that it got in another subject.
    for (id, schema) in [
        (ORDER_ID, ORDER),
        (9, &second),
        (8, "\"string\""),
        (3, &third),
    ] {
        stage.evolve(id, schema);
    }
    stage.produce("in", &[order_of(3, &third, "c"), order("a", "IN")]);
    stage.enrich(&format!("{KEYED}workers = 2"));
    assert_eq!(last_fields(&stage, "out"), ["at", "coupon", "gift"]);

    stage.produce("in", &[order_of(9, &second, "b")]);
    stage.enrich(KEYED);
    assert_eq!(last_fields(&stage, "out"), ["at", "coupon", "gift"]);
    let rows = stage.keyed_rows("out");
    assert_eq!(column(&rows, "coupon"), json!(["", null, ""]));
    assert_eq!(column(&rows, "gift"), json!([false, null, null]));
}

#[test]
fn an_older_schema_that_is_met_late_does_not_stay_the_latest() {
    let newer = order_schema_with(COUPON);
    // Each case is the older schema's subject, the newer's subject, and the older's id. The newer's
    // id is 5.
    for (older_in, newer_in, id) in [
        ("deleted", "in-value", 2),
        ("Order", "Order", 2),
        ("Order", "Order", 9),
        ("in2-value", "in-value", 2),
        ("in2-value", "in-value", 9),
    ] {
        for is_restarted in [false, true] {
            let stage = Stage::on_mock();
            stage.create("in2", 1, &[]);
            let settings = format!("{KEYED}input.topics = ['@in', '@in2']");
            stage
                .registry
                .add_version(&stage.name(newer_in), 5, &newer, &[]);
            stage.produce("in", &[order_of(5, &newer, "a")]);
            let mut lakekey = stage.start("run", &settings);
            lakekey.await_delivered(1);
            if is_restarted {
                lakekey.stop().expect(0, &[]);
                lakekey = stage.start("run", &settings);
            }
            stage
                .registry
                .add_version(&stage.name(older_in), id, ORDER, &[]);
            stage.produce("in2", &[order_of(id, ORDER, "b")]);
            lakekey.await_delivered(if is_restarted { 1 } else { 2 });
            assert_eq!(
                last_fields(&stage, "out"),
                ["coupon", "at", "coupon"],
                "{older_in} {id}"
            );
            assert_eq!(stage.keyed_rows("out").len(), 2);
        }
    }
}

#[test]
fn a_run_that_left_an_older_schema_as_the_latest_is_mended_once() {
    let stage = Stage::on_mock();
    let newer = order_schema_with(COUPON);
    stage.evolve(5, &newer);
    stage.produce("in", &[order_of(5, &newer, "a"), order("b", "IN")]);
    stage.enrich(KEYED);
    stage.create("out2", 1, &[]);
    for (id, version) in (50..).zip(&stage.schemas_of("out")[..2]) {
        let text = version["schema"].as_str().unwrap();
        stage
            .registry
            .add_version(&stage.name("out2-value"), id, text, &[]);
    }
    for group in ["first", "second"] {
        stage.enrich(&format!(
            "{KEYED}output.topic = '@out2'\ninput.group = '@{group}'"
        ));
        assert_eq!(last_fields(&stage, "out2"), ["coupon", "at", "coupon"]);
    }
}

#[test]
fn a_version_that_drops_a_column_is_the_newest() {
    let stage = Stage::on_mock();
    let wider = order_schema_with(COUPON);
    stage.evolve(5, &wider);
    stage.evolve(ORDER_ID, ORDER);
    stage.produce("in", &[order("a", "IN"), order_of(5, &wider, "b")]);
    stage.enrich(KEYED);
    assert_eq!(last_fields(&stage, "out"), ["coupon", "at"]);
}

#[test]
fn a_refused_schema_stops_the_run_at_its_record_and_nothing_is_lost() {
    for (status, cause) in [(409, "not compatible"), (403, "the right to write")] {
        let stage = Stage::on_mock();
        let second = order_schema_with(COUPON);
        stage.evolve(ORDER_ID, ORDER);
        stage.evolve(2, &second);
        stage.produce("in", &[order(0, "IN")]);
        stage.enrich(KEYED);

        stage.registry.refuse_with(Some(status));
        stage.produce(
            "in",
            &[order(1, "IN"), order_of(2, &second, "2"), order(3, "IN")],
        );
        let subject = stage.name("out-value");
        stage
            .run("run --until-end", KEYED)
            .expect(1, &["offset 2", &subject, cause]);
        stage.assert_output_is(0..2);

        stage.registry.refuse_with(None);
        stage.enrich(KEYED);
        stage.assert_output_is(0..4);
        assert_eq!(stage.read("dlq"), []);
    }
}

#[test]
fn a_registry_that_cannot_register_is_waited_for() {
    let stage = Stage::on_mock();
    stage.registry.refuse_with(Some(503));
    stage.produce("in", &orders(0..4));
    let lakekey = stage.start("run", KEYED);
    lakekey.await_readiness(503, "cannot register a schema");
    stage.registry.refuse_with(None);
    lakekey.await_delivered(4);
    assert_eq!(stage.read("dlq"), []);
}

#[test]
fn the_references_that_the_row_needs_are_kept() {
    const MONEY: &str = r#"{"type": "fixed", "name": "Money", "size": 1}"#;
    const SOURCE: &str = r#"{"type": "record", "name": "Source", "fields": []}"#;
    const ENVELOPE: &str = r#"{"type": "record", "name": "Envelope", "fields": [
        {"name": "before", "type": ["null", "Order"]}, {"name": "after", "type": ["null", "Order"]},
        {"name": "source", "type": "Source"}, {"name": "op", "type": "string"}]}"#;
    let stage = Stage::on_mock();
    let registry = &stage.registry;
    let row = order_schema_with(r#"{"name": "paid", "type": "Money"}"#);
    registry.add_version("Money", 2, MONEY, &[]);
    registry.add_version("Source", 3, SOURCE, &[]);
    registry.add_version("Order", 4, &row, &["Money"]);
    registry.add_version(&stage.name("in-value"), 5, ENVELOPE, &["Order", "Source"]);
    let row = [&order("a", "IN").value.unwrap()[5..], b"$"].concat();
    stage.produce(
        "in",
        &[Event::of(
            [b"\0\0\0\0\x05\0\x02", &row[..], b"\x02c"].concat(),
        )],
    );
    stage.enrich(&format!("{KEYED}input.unwrap = 'debezium'"));

    let registered = &stage.schemas_of("out")[0];
    let money = json!([{"name": "Money", "subject": "Money", "version": 1}]);
    assert_eq!(registered["references"], money);
    assert!(
        registered["schema"]
            .as_str()
            .unwrap()
            .ends_with(r#""type":"Money"}]}"#)
    );
    assert!(stage.read("out")[0].value.as_ref().unwrap().ends_with(&row));
}

#[test]
fn each_topic_of_a_template_gets_its_own_subject() {
    let stage = Stage::on_mock();
    for topic in ["by.IN", "by.US"] {
        stage.create(topic, 2, &[]);
    }
    stage.produce("in", &[order("a", "IN"), order("b", "US")]);
    stage.enrich(&format!("{KEYED}output.topic = '@by.{{partition_path.1}}'"));
    assert_eq!(column(&stage.keyed_rows("by.IN"), "id"), json!(["a"]));
    assert_eq!(column(&stage.keyed_rows("by.US"), "id"), json!(["b"]));
}

#[test]
fn a_row_with_a_field_of_ours_is_kept_until_ours_is_renamed() {
    let stage = Stage::on_mock();
    let clashing = order_schema_with(r#"{"name": "Lake_Path", "type": "int", "default": 5}"#);
    stage.evolve(2, &clashing);
    stage.produce("in", &[order_of(2, &clashing, "a")]);
    stage
        .run("check", KEYED)
        .expect(1, &["\"Lake_Path\"", "[output] path_field"]);
    stage.enrich(KEYED);
    assert_eq!(stage.read("dlq")[0].reason(), "bad_schema");

    let renamed = format!("{KEYED}output.path_field = 'folder'");
    stage
        .run("dlq replay", &renamed)
        .expect(0, &["1 delivered"]);
    let value = stage.read("out").remove(0).value.unwrap();
    let row = decode(&stage.schemas_of("out")[0], &value[5..]);
    assert_eq!(
        [&row["folder"], &row["Lake_Path"]],
        [&json!("IN/2026/03/01"), &json!(5)]
    );
}

#[test]
fn check_and_audit_say_when_offsets_do_not_order_a_key() {
    let stage = Stage::on_mock();
    stage.evolve(ORDER_ID, ORDER);
    stage.produce("in", &orders(0..4));
    let check = |changes: &str| stage.run("check", changes).expect(0, &[]).stdout;
    let scattered = |changes: &str| {
        let report = stage.run("audit --json", changes).expect(0, &[]).stdout;
        serde_json::from_str::<Value>(&report).unwrap()["keys_in_several_input_partitions"].clone()
    };
    assert!(check(KEYED).contains("ok    ordering       by lake_offset"));
    assert_eq!(scattered(KEYED), 0);

    // The same key under another partition path is a different row.
    stage.produce("in", &[order(0, "IN").to(1), order(1, "DE").to(0)]);
    assert!(check(KEYED).contains("the key 0 is in the partitions {0, 1}"));
    assert_eq!(scattered(KEYED), 1);
    stage
        .run("audit", KEYED)
        .expect(0, &["more than one input partition", "an older event win"]);

    let by_row = format!("{KEYED}hudi.ordering = ['at']");
    assert!(!check(&by_row).contains("lake_offset"));
    assert_eq!(scattered(&by_row), 0);
}
