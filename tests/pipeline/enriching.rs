use serde_json::json;

use crate::support::*;

#[test]
fn adds_two_headers_and_leaves_the_rest_of_a_record_alone() {
    let stage = Stage::on_mock();
    let event = Event {
        timestamp: Some(1234),
        ..order("007", "IN")
    }
    .header("trace", Some(b"\xff\x00"))
    .header("_hoodie_record_key", Some(b"stale"))
    .header("trace", None)
    .header("lakekey.bad_timestamp", Some(b"stale"))
    .header("", Some(b""));
    stage.produce("in", std::slice::from_ref(&event));
    stage
        .enrich("output.timestamp = 'input'")
        .expect(0, &["1 delivered"]);

    let [record] = &stage.read("out")[..] else {
        panic!("expected one record")
    };
    assert_eq!(
        (&record.key, &record.value, record.timestamp),
        (&event.key, &event.value, 1234)
    );
    let headers: Vec<_> = record
        .headers
        .iter()
        .map(|(n, v)| (n.as_str(), v.as_deref()))
        .collect();
    let expected: [(_, Option<&[u8]>); 5] = [
        ("trace", Some(b"\xff\x00")),
        ("trace", None),
        ("", Some(b"")),
        ("_hoodie_record_key", Some(b"007")),
        ("_hoodie_partition_path", Some(b"IN/2026/03/01")),
    ];
    assert_eq!(headers, expected);
}

#[test]
fn small_and_large_records_keep_their_order_and_their_keys() {
    let stage = Stage::on_mock();
    let event = |n: usize| {
        let note = noise([0, 5000, 1900, 30, 2100][n % 5]);
        let event = Event {
            key: [None, Some(Vec::new()), Some(n.to_string().into())][n % 3].clone(),
            ..order_with(json!({"id": n.to_string(), "note": note}))
        };
        match n % 4 {
            0 => event.header("trace", Some(n.to_string().as_bytes())),
            _ => event,
        }
    };
    let events: Vec<_> = (0..600).map(event).collect();
    stage.produce("in", &events);
    stage.enrich("").expect(0, &["600 delivered"]);

    let records = stage.read("out");
    assert_eq!(records.len(), events.len());
    for (n, (record, event)) in records.iter().zip(&events).enumerate() {
        assert_eq!(record.record_key(), n.to_string());
        assert_eq!((&record.key, &record.value), (&event.key, &event.value));
        assert_eq!(record.headers[..record.headers.len() - 2], event.headers);
    }
}

#[test]
fn reads_several_topics_and_schemas_by_each_records_own_id() {
    const OTHER: &str = r#"{"type": "record", "name": "Other", "fields": [
        {"name": "at", "type": "long"}, {"name": "id", "type": "int"}]}"#;
    let stage = Stage::on_mock();
    stage.create("in2", 1, &[]);
    stage.registry.register(2, OTHER);
    let other = |id: i32| framed(2, OTHER, json!({"id": id, "at": MARCH_1}));
    let in_header = Event::of(&other(4)[5..]).header("__value_schema_id", Some(&[0, 0, 0, 0, 2]));
    stage.produce(
        "in",
        &[
            order(1, "IN"),
            Event::of(other(2)),
            order(3, "IN"),
            in_header,
        ],
    );
    stage.produce("in2", &[order(5, "US")]);
    stage
        .enrich("input.topics = ['@in', '@in2']")
        .expect(0, &["schema 2: "]);

    let output = stage.read("out");
    let mut found: Vec<_> = output
        .iter()
        .map(|r| format!("{} {}", r.record_key(), r.path()))
        .collect();
    found.sort();
    let default = "__HIVE_DEFAULT_PARTITION__";
    let expected = [
        "1 IN",
        &format!("2 {default}"),
        "3 IN",
        &format!("4 {default}"),
        "5 US",
    ];
    assert_eq!(found, expected.map(|start| format!("{start}/2026/03/01")));
    // Expect one request per id and topic, since each topic can have its own schema context.
    assert_eq!(stage.registry.requests(), 3);
}

#[test]
fn a_global_index_keeps_a_moving_key_on_one_partition_in_order() {
    let stage = Stage::on_mock();
    stage.create("wide", 15, &[]);
    stage.produce(
        "in",
        &["US", "CA", "DE"].map(|country| order("TT0124", country).keyed("other")),
    );
    stage.enrich(
        "hudi.options.'hoodie.index.type' = 'GLOBAL_BLOOM'
         output = { topic = '@wide', key = 'record-key', timestamp = 'now', record_key_header = 'k' }",
    );
    let output = stage.read("wide");
    let found: Vec<_> = output
        .iter()
        .map(|r| (r.partition, r.header("k"), &r.path()[..2]))
        .collect();
    assert_eq!(
        found,
        [
            (10, "TT0124", "US"),
            (10, "TT0124", "CA"),
            (10, "TT0124", "DE")
        ]
    );
    assert!(
        output
            .iter()
            .all(|record| record.key.as_deref() == Some(b"TT0124"))
    );
}

#[test]
fn a_signal_drains_and_commits_and_the_metrics_add_up() {
    for signal in ["TERM", "INT"] {
        let stage = Stage::on_mock();
        let late = order_with(json!({"at": MARCH_1 / 1000}));
        stage.produce(
            "in",
            &[orders(0..500), vec![late, Event::tombstone()]].concat(),
        );
        let lakekey = stage.start(
            "run --log-format json",
            "output.commit_interval = '1h'\ninput.tombstones = 'drop'",
        );
        lakekey.await_delivered(500);
        lakekey.await_readiness(200, "ok");
        for (series, value) in [
            ("records_consumed_total", 502),
            ("records_total{outcome=\"dead_lettered\"}", 1),
            ("records_total{outcome=\"dropped\"}", 1),
            ("bad_timestamps_total{reason=\"wrong_unit\"}", 1),
            ("bad_timestamps_total{reason=\"future\"}", 0),
            ("rejected_records_total{reason=\"missing_key\"}", 0),
            ("processing_seconds_count", 501),
            ("end_to_end_seconds_count", 501),
            ("event_age_seconds_count", 500),
            (
                &format!(
                    "consumer_lag_records{{partition=\"1\",topic=\"{}\"}}",
                    stage.name("in")
                ),
                0,
            ),
        ] {
            lakekey.await_metric(series, value);
        }
        let by_partition =
            |p| lakekey.metric(&format!("output_records_total{{partition=\"{p}\"}}"));
        assert_eq!((0..12).map(by_partition).sum::<Option<f64>>(), Some(500.0));
        assert_eq!(stage.committed(), [0, 0]);

        lakekey.signal(signal);
        let ended = lakekey.wait().expect(0, &[]);
        assert!(
            ended
                .stderr
                .lines()
                .all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok())
        );
        assert_eq!(stage.committed(), [252, 250]);
        stage.assert_output_is(0..500);
    }
}

#[test]
fn each_schema_is_warned_of_once_even_if_there_are_more_than_a_worker_keeps() {
    const SCHEMAS: u32 = 4200;
    let stage = Stage::on_mock();
    let empty = r#"{"name": "none", "type": {"type": "record", "name": "None", "fields": []}},"#;
    let schema = ORDER.replacen('[', &format!("[{empty}"), 1);
    let datum = order(1, "IN").value.unwrap().split_off(5);
    let ids = 100..100 + SCHEMAS;
    ids.clone()
        .for_each(|id| stage.registry.register(id, &schema));
    let event = |id: u32| Event::of([&[0], &id.to_be_bytes()[..], &datum].concat());
    stage.produce("in", &ids.clone().chain(ids).map(event).collect::<Vec<_>>());
    let run = stage.start("run", "");
    run.await_delivered(2 * SCHEMAS);
    let warnings = run.log().matches("a record with no fields").count();
    assert_eq!(warnings, SCHEMAS as usize);
}
