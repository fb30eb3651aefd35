use super::*;

#[track_caller]
fn report(folder: &Folder, flags: &str) -> Value {
    serde_json::from_str(&folder.run_on_orders(&format!("audit --json {flags}"), 0).0).unwrap()
}

fn findings(report: &Value) -> Vec<&str> {
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| finding["kind"].as_str().unwrap())
        .collect()
}

fn orders(pairs: &[(&str, &str)]) -> Vec<Value> {
    pairs
        .iter()
        .map(|(id, country)| json!({ "id": id, "country": country }))
        .collect()
}

#[test]
fn clean_records_pass_a_strict_audit() {
    let folder = Folder::new(BY_COUNTRY, orders(&[("1", "IN"), ("2", "US"), ("1", "IN")]));
    assert_contains(
        &folder.run_on_orders("audit --strict", 0).0,
        &["Audit of 3 records", "█", "No findings."],
    );
    let report = report(&folder, "");
    let expected = json!({
        "records": 3, "rejected": 0, "bad_timestamps": {}, "partition_paths": 2, "distinct_keys": 2, "keys_in_several_paths": 0,
        "largest_paths": [{ "path": "IN", "records": 2 }, { "path": "US", "records": 1 }],
    });
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(&report[name], value, "{name}");
    }
}

#[test]
fn no_records_do_not_pass_a_strict_audit() {
    assert_contains(
        &Folder::new(BY_COUNTRY, [])
            .run_on_orders("audit --strict", 1)
            .1,
        &["no_records"],
    );
}

#[test]
fn bad_timestamps_are_counted_by_reason_with_the_unit_that_fits() {
    let records = [Some(MARCH), Some(MARCH / 1_000), Some(MARCH / 1_000), None]
        .map(|ts| json!({ "id": "1", "ts": ts }));
    for (on_bad, rejected, paths) in [("dead-letter", 3, 1), ("forward", 0, 3)] {
        let folder = Folder::new(
            &format!("{BY_DAY}[timestamps]\non_bad = \"{on_bad}\""),
            records.clone(),
        );
        let report = report(&folder, "");
        assert_eq!(
            report["bad_timestamps"],
            json!({ "null": 1, "wrong_unit": 2 })
        );
        assert_eq!(
            (&report["rejected"], &report["partition_paths"]),
            (&json!(rejected), &json!(paths))
        );
        let (text, _) = folder.run_on_orders("audit --strict", 1);
        assert_contains(
            &text,
            &[
                "wrong_unit: 2",
                "2 would fit",
                "UNIX_TIMESTAMP",
                "orders.jsonl line 2:",
            ],
        );
    }
}

#[test]
fn a_key_under_two_paths_is_explained_for_the_index() {
    let records = orders(&[("1", "US"), ("2", "US"), ("1", "CA"), ("1", "MX")]);
    let cases = [
        ("SIMPLE", 1, "duplicate rows"),
        ("GLOBAL_BLOOM", 0, "delete plus an insert"),
        ("RECORD_INDEX", 1, "stays under its first path"),
    ];
    for (index, code, meaning) in cases {
        let folder = Folder::new(
            &format!("{BY_COUNTRY}\"hoodie.index.type\" = \"{index}\""),
            records.clone(),
        );
        let (text, _) = folder.run_on_orders("audit --strict", code);
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        assert_contains(
            &text,
            &[
                meaning,
                "key 1 orders.jsonl line 1: US orders.jsonl line 3: CA",
            ],
        );
        assert_eq!(report(&folder, "")["keys_in_several_paths"], 1);
    }
}

#[test]
fn different_values_that_make_one_key_are_shown_side_by_side() {
    let records = [
        json!({ "id": "x,shop:y", "shop": "z", "country": "IN" }),
        json!({ "id": "x", "shop": "y,shop:z", "country": "IN" }),
        json!({ "id": "1", "shop": null, "country": "IN" }),
        json!({ "id": "1", "shop": "__null__", "country": "IN" }),
        json!({ "id": "2", "shop": "a,b", "country": "IN", "ts": 1 }),
        json!({ "id": "2", "shop": "a,b", "country": "IN", "ts": 2 }),
    ];
    let report = report(
        &Folder::new(&BY_COUNTRY.replace("\"id\"", "\"id,shop\""), records),
        "",
    );
    assert_eq!(
        (findings(&report), &report["collapsed_keys"]),
        (vec!["collapsed_keys"], &json!(2))
    );
    let expected = json!({
        "record_key": "id:1,shop:__null__",
        "first": { "position": "orders.jsonl line 3", "value": r#"id = "1", shop = null"# },
        "second": { "position": "orders.jsonl line 4", "value": r#"id = "1", shop = "__null__""# },
    });
    assert_eq!(report["collapsed_keys_examples"][1], expected);
}

#[test]
fn a_delete_is_the_same_key_as_its_insert_and_a_truncate_is_a_finding() {
    let report = report(&change_events(), "");
    assert_eq!(
        [
            &report["delivered"],
            &report["dropped"],
            &report["distinct_keys"]
        ],
        [2, 1, 1]
    );
    assert_eq!(findings(&report), ["truncates"]);
}

#[test]
fn doubtful_paths_are_findings() {
    let mut records: Vec<_> = (0..297)
        .map(|id| json!({ "id": id.to_string(), "country": id.to_string() }))
        .collect();
    records.extend(orders(&[("a", ""), ("b", ""), ("c", "a/b")]));
    let report = report(&Folder::new(BY_COUNTRY, records), "");
    assert_eq!(
        findings(&report),
        ["small_paths", "default_partition", "slash_in_value"]
    );
    assert_eq!(report["default_partition"]["share"], 2.0 / 300.0);
}

#[test]
fn the_suggested_spread_evens_the_load_when_it_is_set() {
    let records = || (0..2_400).map(|id| json!({ "id": id.to_string(), "ts": MARCH }));
    let hot = Folder::new(BY_DAY, records());
    let before = report(&hot, "--partitions 12");
    assert_eq!(
        (findings(&before), &before["load"]["records"][10]),
        (vec!["uneven_load"], &json!(2_400))
    );
    assert_eq!(
        findings(&report(&hot, "")),
        [""; 0],
        "a guessed partition count made a finding"
    );

    let suggestion = &before["load"]["suggested_spread"];
    let spread = Folder::new(
        &format!("{BY_DAY}[output]\nspread = {}", suggestion["spread"]),
        records(),
    );
    let after = report(&spread, "--partitions 12");
    assert_eq!(
        (findings(&after), &after["load"]["busiest_share"]),
        (vec![], &suggestion["busiest_share"])
    );
}

#[test]
fn another_release_is_compared_record_by_record() {
    let complex = "\"hoodie.datasource.write.keygenerator.class\" = \"org.apache.hudi.keygen.ComplexKeyGenerator\"";
    let folder = Folder::of_release(
        "0.14.1",
        &format!("{BY_COUNTRY}{complex}"),
        orders(&[("1", "IN"), ("2", "US")]),
    );
    let (text, _) = folder.run_on_orders("audit --strict --against 0.14.0", 1);
    assert_contains(
        &text,
        &[
            "Another key: 2",
            "0.14.1  key \"1\"",
            "0.14.0  key \"id:1\"",
        ],
    );
    assert_eq!(
        report(&folder, "--against 0.15.0")["against"]["changed_records"],
        0
    );
    assert_contains(
        &folder.run_on_orders("audit --against 9.9.9", 2).1,
        &["--against 9.9.9"],
    );
}

#[test]
fn a_limit_says_whether_it_left_records_unread() {
    let folder = Folder::new(BY_COUNTRY, orders(&[("1", "IN"), ("2", "IN"), ("3", "IN")]));
    for (limit, stopped) in [(2, true), (3, false)] {
        let report = report(&folder, &format!("--limit {limit}"));
        assert_eq!(
            (&report["records"], &report["stopped_at_limit"]),
            (&json!(limit), &json!(stopped))
        );
    }
}

#[test]
fn text_from_records_cannot_drive_the_terminal() {
    let evil = "\u{1b}[2J\u{9b}\u{202e}\r";
    let records = orders(&[
        (evil, evil),
        (evil, &format!("a/{evil}")),
        ("1", &format!("../{evil}")),
    ]);
    let folder = Folder::new(BY_COUNTRY, records);
    for flags in ["", "--json"] {
        let (text, _) = folder.run_on_orders(&format!("audit {flags}"), 0);
        assert!(
            text.contains("[2J") && !text.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r']),
            "{text:?}"
        );
    }
}

#[test]
fn a_template_is_held_against_its_cap() {
    let records = orders(&[
        ("1", "IN"),
        ("2", "US"),
        ("3", "DE"),
        ("4", "IN"),
        ("5", "DE"),
    ]);
    let output = "[output]\ntopic = 'by.{partition_path}'\nmax_topics";
    let folder = Folder::new(&format!("{BY_COUNTRY}{output} = 2"), records.clone());
    assert_contains(&folder.run_on_orders("audit --strict", 1).0, &["2 records"]);
    assert_eq!(findings(&report(&folder, "")), ["too_many_topics"]);
    Folder::new(&format!("{BY_COUNTRY}{output} = 3"), records).run_on_orders("audit --strict", 0);
}

#[test]
fn files_have_no_input_partitions_to_be_uneven() {
    let records = (0..200).map(|id| json!({ "id": id.to_string(), "country": "IN" }));
    let settings = format!("{BY_COUNTRY}[output]\nrouting = 'input-partition'");
    Folder::new(&settings, records).run_on_orders("audit --strict --partitions 6", 0);
}

#[test]
fn settings_that_are_legal_but_harmful_get_a_note() {
    let global = "'hoodie.index.type' = 'GLOBAL_BLOOM'\n";
    let changes = "[input]\nunwrap = 'debezium'\n[output]\nrouting = 'record-key'";
    let untracked = format!("{changes}\n[tracking]\nenabled = false");
    for (more, note, is_due) in [
        (
            format!("{global}[output]\ntopic = 'o.{{partition_path}}'"),
            "another topic",
            true,
        ),
        (untracked.clone(), "will miss its row", true),
        (changes.into(), "will miss its row", false),
        (format!("{global}{untracked}"), "will miss its row", false),
        (
            "'hoodie.datasource.write.partitionpath.urlencode' = 'true '".into(),
            "blank at its end",
            true,
        ),
    ] {
        let folder = Folder::new(&format!("{BY_COUNTRY}{more}"), orders(&[("1", "IN")]));
        let notes = report(&folder, "")["notes"].to_string();
        assert_eq!(notes.contains(note), is_due, "{more}: {notes}");
    }
}

#[test]
fn a_plain_date_column_as_the_path_asks_for_a_spread() {
    let schema = ORDER.replace("\"long\"", r#"{"type":"int","logicalType":"date"}"#);
    let by_date = BY_COUNTRY.replace("country", "ts");
    for (more, is_due) in [("", true), ("[output]\nspread = 4", false)] {
        let folder = Folder::new(
            &format!("{by_date}{more}"),
            [json!({"id": "1", "ts": 20_513})],
        );
        folder.write("orders.avsc", &schema);
        let notes = report(&folder, "")["notes"].to_string();
        assert_eq!(notes.contains("only a date"), is_due, "{notes}");
    }
}
