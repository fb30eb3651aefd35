//! The subjects registered for an output of original values, which Confluent's `AvroConverter`
//! looks up.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::keyed::order_schema_with;
use crate::support::registry::serve;
use crate::support::*;

fn texts(versions: Vec<Value>) -> Vec<Value> {
    versions
        .iter()
        .map(|version| version["schema"].clone())
        .collect()
}

#[test]
fn each_output_topic_gets_the_schemas_of_values_and_keys_as_they_were_stated() {
    const MONEY: &str = r#"{"type": "fixed", "name": "Money", "size": 0}"#;
    const PRICE: &str =
        r#"{"type": "record", "name": "Price", "fields": [{"name": "net", "type": "Money"}]}"#;

    for (settings, topics) in [
        ("", &["out"][..]),
        (
            "output.topic = '@by.{partition_path.1}'",
            &["by.IN", "by.US"],
        ),
    ] {
        let stage = Stage::on_mock();
        stage.create("by.IN", 1, &[]);
        stage.create("by.US", 1, &[]);
        let second = order_schema_with(r#"{"name": "price", "type": "Price"}"#);
        let registry = &stage.registry;
        registry.add_version("Money", 5, MONEY, &[]);
        registry.add_version("Price", 6, PRICE, &["Money"]);
        registry.add_version(&stage.name("in-key"), 7, "\"string\"", &[]);
        stage.evolve(ORDER_ID, ORDER);
        registry.add_version(&stage.name("in-value"), 2, &second, &["Price"]);
        let mut newer = order("a", "IN");
        newer.value.as_mut().unwrap()[4] = 2;
        stage.produce("in", &[newer, order("b", "US")]);
        stage.enrich(settings);

        for topic in topics {
            let versions = stage.schemas_of(topic);
            assert_eq!(texts(versions.clone()), [ORDER, &second]);
            let price = json!([{"name": "Price", "subject": "Price", "version": 1}]);
            assert_eq!(versions[1]["references"], price);
            let of_keys = registry.versions(&stage.name(&format!("{topic}-key")));
            assert_eq!(texts(of_keys), ["\"string\""]);
        }
    }
}

#[test]
fn a_schema_is_registered_in_the_context_that_its_id_is_from() {
    let stage = Stage::on_mock();
    stage.produce("in", &orders(0..2));
    let posts = Arc::new(Mutex::new(Vec::new()));
    let noted = posts.clone();
    let url = serve(move |request| match (&request.body, request.path()) {
        (Some(_), path) => {
            noted.lock().unwrap().push(path.to_owned());
            (200, json!({"id": 1}))
        }
        (None, "/schemas/ids/1") => (200, json!({"subject": ":.eu:in-value", "schema": ORDER})),
        (None, _) => (404, json!({"error_code": 40401, "message": "not found"})),
    });
    stage.enrich(&format!("registry.url = '{url}'"));
    let subject = stage.name("out-value");
    assert_eq!(
        *posts.lock().unwrap(),
        [format!("/subjects/:.eu:{subject}/versions")]
    );
}

#[test]
fn a_login_that_may_only_read_gets_one_warning_and_its_records() {
    for status in [401, 403, 409, 503] {
        let stage = Stage::on_mock();
        stage.registry.register(2, ORDER);
        stage.registry.refuse_with(Some(status));
        let mut events = orders(0..4);
        events[3].value.as_mut().unwrap()[4] = 2;
        stage.produce("in", &events);
        let log = stage.enrich("").stderr;
        assert_eq!(log.matches("AvroConverter").count(), 1, "{log}");
        stage.assert_output_is(0..4);
    }
}
