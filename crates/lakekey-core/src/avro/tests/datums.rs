//! Reads chosen datums, both valid and damaged.

use super::*;

#[test]
fn a_dotted_name_says_where_it_stopped() {
    let inner = format!(
        r#"["null",{},"string"]"#,
        record("Inner", &[("n", "\"int\"")])
    );
    let plan = plan(
        &record("R", &[("a", &inner)]),
        &["a.n", "a.n", "a.x", "x.n", "a"],
    );
    let whole = |value| Field::Found {
        value,
        logical: Logical::None,
        shape: Shape::OtherUnion,
    };
    let seven = plain(Value::Int(7));
    let no_x = Field::Absent { depth: 0 };
    assert_reads(
        &plan,
        &[2, 14],
        &[
            seven,
            seven,
            Field::Absent { depth: 1 },
            no_x,
            whole(Value::Record),
        ],
    );
    let null = Field::NullParent;
    assert_reads(&plan, &[0], &[null, null, null, no_x, whole(Value::Null)]);
    let other = Field::NotARecord;
    assert_reads(
        &plan,
        &[4, 0],
        &[other, other, other, no_x, whole(Value::String(b""))],
    );
}

#[test]
fn a_pair_takes_the_logical_type_of_its_first_branch() {
    let plan = plan(
        &record(
            "R",
            &[("d", r#"[{"type":"int","logicalType":"date"},"long"]"#)],
        ),
        &["d"],
    );
    assert_reads(
        &plan,
        &[2, 2],
        &[Field::Found {
            value: Value::Long(1),
            logical: Logical::Date,
            shape: Shape::Pair,
        }],
    );
}

#[test]
fn a_topic_of_several_event_types_has_a_union_at_the_root() {
    let a = record("A", &[("id", "\"int\"")]);
    let b = record("B", &[("x", "\"boolean\""), ("id", "\"string\"")]);
    let plan = plan(&format!("[{a},{b}]"), &["id"]);
    assert_reads(&plan, &[0, 2], &[plain(Value::Int(1))]);
    assert_reads(&plan, b"\x02\x01\x02\xff", &[plain(Value::String(b"\xff"))]);
}

#[test]
fn a_record_cut_short_after_the_wanted_field_is_an_error_and_not_a_null() {
    let plan = plan(
        &record("R", &[("id", "\"string\""), ("ts", r#"["null","long"]"#)]),
        &["id"],
    );
    assert_eq!(
        refusal(&plan, b"\x02a"),
        "the Avro data is cut short at byte 2 of 2, in or after field \"ts\""
    );
}

#[test]
fn a_fault_in_an_item_names_the_innermost_field() {
    let item = record("Item", &[("count", "\"int\""), ("sku", "\"string\"")]);
    let items = format!(r#"{{"type":"array","items":{item}}}"#);
    let tags = r#"{"type":"array","items":"string"}"#;
    let fields = [("id", "\"int\""), ("items", &items), ("tags", tags)];
    let plan = plan(&record("R", &fields), &["id"]);
    for (datum, field) in [
        (&[2, 2, 0x80][..], "count"),
        (&[2, 2, 2, 8], "sku"),
        (&[2, 0, 2, 8], "tags"),
    ] {
        let message = refusal(&plan, datum);
        assert!(message.ends_with(&format!("field {field:?}")), "{message}");
    }
}

#[test]
fn bytes_after_the_datum_are_ignored_as_in_java() {
    let plan = plan(&record("R", &[("id", "\"int\"")]), &["id"]);
    assert_reads(&plan, &[2, 9, 9], &[plain(Value::Int(1))]);
    assert_eq!(
        plan.read(&[2, 9, 9], &mut Scratch::default())
            .unwrap()
            .size(),
        1
    );
}

#[test]
fn blocks_that_state_their_size_are_read() {
    let plan = plan(
        &record(
            "R",
            &[
                ("list", r#"{"type":"array","items":"int"}"#),
                ("id", "\"int\""),
            ],
        ),
        &["id"],
    );
    assert_reads(&plan, &[3, 4, 2, 2, 2, 2, 0, 14], &[plain(Value::Int(7))]);
}

#[test]
fn false_lengths_counts_and_indexes_are_named() {
    let cases: [(&str, &[u8], &str); 8] = [
        ("\"string\"", b"\xfe\xff\xff\xff\x0f12345", "cut short"),
        ("\"bytes\"", &[1, 0], "negative length"),
        (
            "\"int\"",
            &[0x80, 0x80, 0x80, 0x80, 0x80, 0, 0, 0],
            "too many bytes",
        ),
        ("\"long\"", &[0xff; 11], "too many bytes"),
        (r#"["null","int"]"#, &[4, 0], "union branch"),
        (r#"["long","int"]"#, &[1, 0], "union branch"),
        (
            r#"{"type":"enum","name":"E","symbols":["A"]}"#,
            &[2],
            "enum symbol",
        ),
        (
            r#"{"type":"map","values":"null"}"#,
            b"\xfe\xff\xff\xff\x0f\x00",
            "cut short",
        ),
    ];
    for (kind, datum, cause) in cases {
        let message = refusal(&plan(&record("R", &[("f", kind)]), &[]), datum);
        assert!(
            message.contains(cause) && message.ends_with("\"f\""),
            "{message}"
        );
    }
}

#[test]
fn trillions_of_empty_items_are_skipped_without_a_loop() {
    let empty = record(
        "Empty",
        &[
            ("a", "\"null\""),
            ("b", r#"{"type":"fixed","name":"F","size":0}"#),
        ],
    );
    for item in ["\"null\"", &empty] {
        let list = format!(r#"{{"type":"array","items":{item}}}"#);
        let plan = plan(&record("R", &[("list", &list), ("id", "\"int\"")]), &["id"]);
        let datum = [&b"\xfe\xff\xff\xff\x0f".repeat(10_000)[..], &[0, 14]].concat();
        assert_reads(&plan, &datum, &[plain(Value::Int(7))]);
        assert!(refusal(&plan, b"\xfe\xff\xff\xff\xff\x7f\x00\x00").contains("impossible count"));
    }
}

#[test]
fn recursion_is_followed_up_to_the_limit() {
    let list = plan(
        &record("Node", &[("next", r#"["null","Node"]"#)]),
        &["next"],
    );
    let chain = |length| [vec![2; length], vec![0]].concat();
    assert_reads(&list, &chain(499), &[plain(Value::Record)]);
    assert!(refusal(&list, &chain(100_000)).contains("more than 500 levels"));
    assert!(
        refusal(&plan(&record("Loop", &[("next", "\"Loop\"")]), &[]), &[]).contains("500 levels")
    );
}

#[test]
fn a_warm_read_allocates_nothing() {
    let map = r#"{"type":"map","values":["int","string","null"]}"#;
    let plan = plan(
        &record("R", &[("tags", map), ("id", r#"["null","string"]"#)]),
        &["id"],
    );
    let datum = b"\x02\x02k\x02\x02v\x00\x02\x02a";
    let mut scratch = Scratch::default();
    let mut read = || {
        assert_eq!(
            plan.read(datum, &mut scratch).unwrap().get(0),
            plain(Value::String(b"a"))
        )
    };
    read();
    assert_eq!(allocation_counter::measure(read).count_total, 0);
}
