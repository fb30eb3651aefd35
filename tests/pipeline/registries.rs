//! Registry behaviour that a worker must tolerate.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::support::registry::serve;
use crate::support::*;

/// Sets dummy AWS keys, and disables every other source of credentials.
const AWS: &str = "export AWS_ACCESS_KEY_ID=dummy AWS_SECRET_ACCESS_KEY=dummy-secret \
    AWS_SESSION_TOKEN=dummy-session AWS_REGION=eu-west-1 AWS_EC2_METADATA_DISABLED=true \
    AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=/dev/null; unset AWS_PROFILE";

fn with_id(id: u32, event: Event) -> Event {
    let value = event.value.as_ref().unwrap();
    let value = Some([&[0], &id.to_be_bytes()[..], &value[5..]].concat());
    Event { value, ..event }
}

#[test]
fn one_id_in_two_contexts_gives_each_topic_its_own_keys() {
    let stage = Stage::on_mock();
    stage.create("staged", 1, &[]);
    let swapped = ORDER
        .replace("\"id\"", "\"x\"")
        .replace("\"country\"", "\"id\"")
        .replace("\"x\"", "\"country\"");
    let row = json!({"note": "", "id": "o-2", "country": "FR", "at": MARCH_1});
    stage.produce("in", &[order("o-1", "DE")]);
    stage.produce("staged", &[Event::of(framed(ORDER_ID, &swapped, row))]);
    let url = serve(
        move |request| match request.target.ends_with("staged-value") {
            true => (200, json!({ "schema": swapped })),
            false => (200, json!({ "schema": ORDER })),
        },
    );
    stage.enrich(&format!(
        "registry.url = '{url}'\ninput.topics = ['@in', '@staged']"
    ));
    let output = stage.read("out");
    let keys: BTreeSet<_> = output.iter().map(|r| (r.record_key(), r.path())).collect();
    assert_eq!(
        keys,
        [("o-1", "DE/2026/03/01"), ("o-2", "FR/2026/03/01")].into()
    );
}

#[test]
fn a_follower_that_lags_makes_no_dead_letter() {
    let stage = Stage::on_mock();
    stage.produce("in", &orders(0..500));
    let misses = AtomicUsize::new(0);
    let url = serve(move |_| match misses.fetch_add(1, Ordering::SeqCst) {
        ..4 => (404, json!({"error_code": 40403, "message": "not yet"})),
        _ => (200, json!({ "id": 1, "schema": ORDER })),
    });
    stage.enrich(&format!(
        "registry = {{ url = '{url}', not_found_grace = '1m' }}"
    ));
    stage.assert_output_is(0..500);
}

/// If the grace periods ran one after another, they would far exceed the test's timeout.
#[test]
fn the_graces_of_a_flood_run_side_by_side_in_every_command() {
    const GRACE: &str = "registry.not_found_grace = '2s'";

    let stage = Stage::on_mock();
    let bad = |number: i32| with_id(5_000 + number as u32, order("x", "IN")).to(number % 2);
    let events = orders(0..400)
        .into_iter()
        .zip(0..)
        .flat_map(|(good, n)| [good, bad(n)]);
    stage.produce("in", &events.collect::<Vec<_>>());

    let audit = stage.run("audit --json", GRACE).expect(0, &[]).stdout;
    let audit: Value = audit.parse().unwrap();
    assert_eq!(
        (&audit["delivered"], &audit["rejected"]),
        (&400.into(), &400.into())
    );
    stage.run("check", GRACE).expect(0, &["250 unknown_schema"]);

    let before = stage.registry.requests();
    let ended = stage.enrich(GRACE);
    assert!(!ended.stderr.contains("slow to answer"), "{}", ended.stderr);
    stage.assert_output_is(0..400);
    assert_eq!(stage.read("dlq").len(), 400);
    assert!(stage.registry.requests() - before >= 2 * 400);

    stage.registry.register(5_399, ORDER);
    stage
        .run("dlq replay --include-superseded", GRACE)
        .expect(0, &[]);
    assert_eq!(stage.read("out").len(), 401);
}

#[test]
fn an_encrypted_key_or_path_field_fails_the_check_and_is_a_dead_letter() {
    let tagged = |field: &str| {
        ORDER.replace(
            &format!("\"{field}\","),
            &format!("\"{field}\", \"confluent:tags\": [\"PII\"],"),
        )
    };
    let rule = json!({"name": "pii", "kind": "TRANSFORM", "mode": "WRITEREAD", "type": "ENCRYPT", "tags": ["PII"]});
    let mut disabled = rule.clone();
    disabled["disabled"] = true.into();
    let schemas = [
        json!({"schema": tagged("id"), "ruleSet": {"domainRules": [rule]}}),
        json!({"schema": ORDER, "ruleSet": {"domainRules": [rule]}, "metadata": {"tags": {"**.country": ["PII"]}}}),
        json!({"schema": ORDER, "ruleSet": {"encodingRules": [{"type": "ENCRYPT_PAYLOAD"}]}}),
        json!({"schema": tagged("note"), "ruleSet": {"domainRules": [rule], "migrationRules": null}}),
        json!({"schema": tagged("id"), "ruleSet": {"domainRules": [disabled]}}),
        json!({"schema": tagged("id"), "ruleSet": null}),
    ];
    let url = serve(move |request| {
        let id = request.path().strip_prefix("/schemas/ids/").unwrap_or("1");
        let mut answer = schemas[id.parse::<usize>().unwrap() - 1].clone();
        answer["id"] = 1.into();
        (200, answer)
    });
    let stage = Stage::on_mock();
    let registry = format!("registry.url = '{url}'");
    stage
        .run("check", &registry)
        .expect(1, &["\"id\" is encrypted"]);

    let events: Vec<_> = (1..=6).map(|id| with_id(id, order(id, "IN"))).collect();
    stage.produce("in", &events);
    stage.enrich(&registry);
    stage.assert_output_is(4..=6);
    let letters = stage.read("dlq");
    assert_eq!(
        letters.iter().map(|l| l.reason()).collect::<Vec<_>>(),
        ["encrypted_field"; 3]
    );
}

const VERSION: &str = "07070707-0707-0707-0707-070707070707";

fn glue_orders(stage: &Stage) {
    let reframe = |event: Event| Event {
        value: Some([&[3, 0], &[7; 16][..], &event.value.as_ref().unwrap()[5..]].concat()),
        ..event
    };
    stage.produce(
        "in",
        &orders(0..10).into_iter().map(reframe).collect::<Vec<_>>(),
    );
}

fn start_on_glue(stage: &Stage, url: &str, more: &str) -> Lakekey {
    let config = stage.config(&format!(
        "registry = {{ kind = 'glue', url = '{url}' }}\n{more}"
    ));
    Lakekey::start_with("run --until-end", &config, AWS, None)
}

#[test]
fn glues_throttling_and_refusals_are_outages_and_its_messages_stay_out_of_the_log() {
    let stage = Stage::on_mock();
    glue_orders(&stage);
    let failures = [
        "ThrottlingException",
        "com.amazonaws.glue#AccessDeniedException",
        "InvalidSignatureException",
    ];
    let phase = std::sync::Arc::new(AtomicUsize::new(0));
    let current = phase.clone();
    let url = serve(
        move |_| match failures.get(current.load(Ordering::SeqCst)) {
            Some(kind) => (
                400,
                json!({"__type": kind, "Message": "x-amz-security-token:dummy-session"}),
            ),
            None => (
                200,
                json!({"SchemaDefinition": ORDER, "DataFormat": "AVRO"}),
            ),
        },
    );
    let lakekey = start_on_glue(&stage, &url, "");
    for failure in failures {
        lakekey.await_readiness(503, failure.rsplit('#').next().unwrap());
        phase.fetch_add(1, Ordering::SeqCst);
    }
    assert!(!lakekey.wait().expect(0, &[]).stderr.contains("dummy-"));
    stage.assert_output_is(0..10);
}

#[test]
fn a_version_that_fails_glues_check_in_the_background_stops_the_run() {
    let stage = Stage::on_mock();
    glue_orders(&stage);
    let url = serve(|request| {
        let new = VERSION.replace('7', "8");
        match request.body.as_ref().unwrap()["SchemaVersionId"].as_str() {
            Some(VERSION) => (200, json!({"SchemaDefinition": ORDER})),
            Some(_) => (200, json!({"SchemaVersionId": new, "Status": "FAILURE"})),
            None if request.head.concat().contains("RegisterSchemaVersion") => {
                (200, json!({"SchemaVersionId": new, "Status": "PENDING"}))
            }
            None => (400, json!({"__type": "EntityNotFoundException"})),
        }
    });
    let ended = start_on_glue(&stage, &url, keyed::KEYED).wait();
    ended.expect(1, &["failed Glue's compatibility check"]);
    assert_eq!((stage.read("out"), stage.read("dlq")), (vec![], vec![]));
}

#[test]
fn the_limits_of_event_hubs_get_advice_by_name() {
    const HUB: &str = "kafka.'bootstrap.servers' = 'shop.servicebus.windows.net:9093'\n";

    let stage = Stage::on_mock();
    let check = |more: &str| stage.run("check --offline", &format!("{HUB}{more}"));
    check("contract = { enabled = true, topic = 'unset' }")
        .expect(0, &["Event Hubs", "compression.type", "lakekey-contracts"]);
    let mended = check("contract.enabled = true\noutput.kafka.'compression.codec' = 'gzip'");
    assert!(!mended.expect(0, &[]).stdout.contains("Event Hubs"));
}

#[test]
fn a_key_of_another_kind_of_registry_is_refused() {
    let stage = Stage::on_mock();
    for (keys, phrase) in [
        ("use_id = 'contentId'", "only with kind = \"apicurio\""),
        (
            "kind = 'apicurio', region = 'eu-west-1'",
            "only with kind = \"glue\"",
        ),
        ("kind = 'glue', username = 'me'", "AWS's usual credentials"),
    ] {
        let ended = stage.run("audit", &format!("registry = {{ {keys} }}"));
        ended.expect(2, &[phrase]);
    }
}
