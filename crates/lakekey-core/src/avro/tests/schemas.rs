//! What the parser accepts and refuses.

use super::*;

#[test]
fn what_confluent_accepts_is_accepted() {
    let schema = r#"/* a licence */ {
        "type": "error", "name": "Envelope-é", "namespace": "db-1.public.orders", "doc": null, // why
        "fields": [
            {"name": "before", "type": ["null", {"type": "record", "name": "Value", "fields": [
                {"name": "order id", "type": "string", "default": null, "logicalType": 3}]}], "default": NaN},
            {"name": "after", "type": ["null", "Value"], "doc": "\ud83d"},
            {"name": "op", "type": {"type": "string", "avro.java.string": "String"}}]}"#;
    let expected = [Field::NullParent, plain(Value::String(b"a"))];
    assert_reads(
        &plan(schema, &["before.order id", "after.order id"]),
        b"\x00\x02\x02a\x02c",
        &expected,
    );
    assert!(Schema::parse(schema, &[]).unwrap().looks_like_debezium());
    assert!(
        !Schema::parse(&record("R", &[("after", "\"int\"")]), &[])
            .unwrap()
            .looks_like_debezium()
    );
}

#[test]
fn references_may_repeat_and_come_in_any_order() {
    let bare = record("Bare", &[("n", "\"int\"")]);
    let inner = record("a.Inner", &[("bare", "\"Bare\"")]);
    let outer = record("a.Outer", &[("inner", r#"{"type":"Inner"}"#)]);
    for references in [
        [&*outer, &inner, &bare, &inner],
        [&*bare, &inner, &inner, &outer],
    ] {
        let schema = Schema::parse(r#"["a.Outer"]"#, &references).unwrap();
        assert_eq!(
            schema.field_names(),
            ["inner", "inner.bare", "inner.bare.n"]
        );
    }
}

#[test]
fn a_broken_schema_is_refused_with_the_cause() {
    let two_sizes =
        r#"[{"type":"fixed","name":"F","size":1},{"type":"fixed","name":"F","size":2}]"#;
    let cases = [
        ("{\"type\":", "ends too soon at line 1"),
        ("\"a.Missing\"", "\"a.Missing\" is not defined"),
        ("[null]", "in quotes"),
        (r#"["null",["int"]]"#, "another union"),
        (r#"{"type":"array"}"#, "\"items\""),
        (r#"{"type":"record","name":"R"}"#, "\"fields\""),
        (r#"{"type":"fixed","name":"F","size":-1}"#, "\"size\""),
        (r#"{"type":"enum","name":"E","symbols":[1]}"#, "\"symbols\""),
        (two_sizes, "two different definitions"),
        (
            &record("R", &[("a", "\"int\""), ("a", "\"int\"")]),
            "two fields named \"a\"",
        ),
        (&record(&"n".repeat(2_000), &[]), "over 1024 bytes"),
        (
            &record(
                &format!("{}.R", "n".repeat(1_000)),
                &[("f", &format!("{:?}", ["R"; 20_000]))],
            ),
            "names add up",
        ),
        (&" ".repeat(9 << 20), "limit of 8 MiB"),
        (&r#"{"type":"array","items":"#.repeat(1_000), "400 levels"),
    ];
    for (schema, cause) in cases {
        let message = Schema::parse(schema, &[]).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_logical_type_counts_only_where_java_finds_it_valid() {
    let fixed = r#""type":"fixed","name":"F","size":2,"logicalType":"decimal""#;
    let bytes = r#""type":"bytes","logicalType":"decimal""#;
    let cases = [
        (r#""type":"int","logicalType":"date""#, Logical::Date),
        (r#""type":"long","logicalType":"date""#, Logical::None),
        (
            r#""type":"int","logicalType":"timestamp-millis""#,
            Logical::None,
        ),
        (
            r#""type":"long","logicalType":"timestamp-millis""#,
            Logical::TimestampMillis,
        ),
        (
            r#""type":"long","logicalType":"timestamp-micros""#,
            Logical::TimestampMicros,
        ),
        (
            r#""type":"long","logicalType":"timestamp-nanos""#,
            Logical::None,
        ),
        (
            r#""type":"long","logicalType":"local-timestamp-millis""#,
            Logical::LocalTimestampMillis,
        ),
        (
            r#""type":"long","logicalType":"local-timestamp-micros""#,
            Logical::LocalTimestampMicros,
        ),
        (
            &format!(r#"{bytes},"precision":4"#),
            Logical::Decimal { scale: 0 },
        ),
        (
            &format!(r#"{bytes},"precision":4,"scale":4"#),
            Logical::Decimal { scale: 4 },
        ),
        (
            &format!(r#"{bytes},"precision":4,"scale":5"#),
            Logical::None,
        ),
        (
            &format!(r#"{bytes},"precision":4,"scale":-1"#),
            Logical::None,
        ),
        (&format!(r#"{bytes},"precision":"4""#), Logical::None),
        (&format!(r#"{bytes},"precision":0"#), Logical::None),
        (&format!(r#"{bytes},"scale":2"#), Logical::None),
        (
            &format!(r#"{fixed},"precision":4,"scale":1"#),
            Logical::Decimal { scale: 1 },
        ),
        (
            &format!(r#"{fixed},"precision":5,"scale":1"#),
            Logical::None,
        ),
    ];
    for (members, expected) in cases {
        let plan = plan(&record("R", &[("f", &format!("{{{members}}}"))]), &["f"]);
        assert!(
            matches!(plan.declared(0)[..], [Field::Found { logical, .. }] if logical == expected),
            "{members}"
        );
    }
}

#[test]
fn declared_types_leave_out_null_unless_it_is_all_there_is() {
    let inner = format!(
        r#"["null",{},"int"]"#,
        record("Inner", &[("n", r#"["null","long"]"#)])
    );
    let plan = plan(
        &record("R", &[("a", &inner), ("z", "\"null\"")]),
        &["a.n", "b", "z"],
    );
    let declared = plan.declared(0);
    assert!(
        declared.len() == 2
            && declared.contains(&plain(Value::Long(1)))
            && declared.contains(&Field::NotARecord)
    );
    assert_eq!(plan.declared(1), [Field::Absent { depth: 0 }]);
    assert_eq!(plan.declared(2), [plain(Value::Null)]);
}

#[test]
fn an_example_fills_nullable_fields_and_ends_recursion() {
    let text = record(
        "R",
        &[
            ("city", r#"["null","string"]"#),
            ("created_at", "\"long\""),
            ("next", r#"["R","null"]"#),
        ],
    );
    let datum = Schema::parse(&text, &[]).unwrap().example().unwrap();
    let expected = [
        Value::String(b"city-1"),
        Value::Long(1_772_357_400_000),
        Value::Null,
    ]
    .map(plain);
    assert_reads(
        &plan(&text, &["city", "created_at", "next"]),
        &datum,
        &expected,
    );
    assert_eq!(
        Schema::parse(&record("R", &[("r", "\"R\"")]), &[])
            .unwrap()
            .example(),
        None
    );
}

#[test]
fn ninety_nested_nullable_records_are_within_the_limits() {
    let schema = (0..90).fold("\"int\"".to_owned(), |inner, level| {
        record(
            &format!("R{level}"),
            &[("f", &format!("[\"null\",{inner}]"))],
        )
    });
    assert_reads(
        &plan(&schema, &[&["f"; 90].join(".")]),
        &[2; 91],
        &[plain(Value::Int(1))],
    );
}

/// Each level holds the one below twice, so the last has 2^`levels` leaves.
fn doubling(levels: usize, leaf: &str) -> Arc<Schema> {
    let mut types = vec![record("T0", &[("leaf", leaf)])];
    for level in 1..=levels {
        let below = format!("\"T{}\"", level - 1);
        types.push(record(
            &format!("T{level}"),
            &[("a", &below), ("b", &below)],
        ));
    }
    let root = record(
        "Root",
        &[("tree", &format!("\"T{levels}\"")), ("id", "\"int\"")],
    );
    Arc::new(Schema::parse(&root, &types.iter().map(String::as_str).collect::<Vec<_>>()).unwrap())
}

#[test]
fn an_exponential_schema_takes_neither_time_nor_memory() {
    let id = [vec!["id".to_owned()]];
    assert_reads(
        &Plan::compile(&doubling(20_000, "\"null\""), &id),
        &[14],
        &[plain(Value::Int(7))],
    );

    let schema = doubling(200, "\"int\"");
    let plan = Plan::compile(&schema, &id);
    assert!(plan.steps.len() < 50_000);
    assert!(refusal(&plan, &[0; 1_000]).contains("cut short"));
    assert!(schema.field_names().len() <= 5_000);
    assert_eq!(schema.example(), None);
}
