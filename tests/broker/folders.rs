//! From a database's topics to a running folder, with no file written by hand.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::process::run;
use crate::support::*;

/// A change of a row with an id and a day, as Debezium's JSON has it.
fn change(op: &str, id: i32, has_key: bool) -> Event {
    let id_field = json!({"field": "id", "type": "int32"});
    let day =
        json!({"field": "day", "type": "int32", "name": "io.debezium.time.Date", "optional": true});
    let image = |name| json!({"field": name, "type": "struct", "name": "Value", "optional": true, "fields": [id_field, day]});
    let source = json!({"field": "source", "type": "struct", "fields": [{"field": "connector", "type": "string"}]});
    let fields =
        json!([image("before"), image("after"), source, {"field": "op", "type": "string"}]);
    let mut payload =
        json!({"before": null, "after": null, "op": op, "source": {"connector": "postgresql"}});
    payload[if op == "d" { "before" } else { "after" }] = json!({"id": id, "day": 20513});
    let schema = json!({"type": "struct", "name": "Envelope", "fields": fields});
    let event = Event::of(json!({"schema": schema, "payload": payload}).to_string());
    let key = json!({"schema": {"type": "struct", "fields": [id_field]}, "payload": {"id": id}});
    match has_key {
        true => event.keyed(key.to_string()),
        false => event,
    }
}

struct Database(Stage);

impl Database {
    fn new() -> Self {
        let database = Self(Stage::on_broker());
        database.add("db.orders", true);
        database
    }

    fn add(&self, topic: &str, has_key: bool) {
        self.0.create(topic, 1, &[]);
        let changes = [("c", 1), ("c", 2), ("d", 1)].map(|(op, id)| change(op, id, has_key));
        self.0.produce(topic, &changes);
    }

    fn folder(&self) -> PathBuf {
        self.0.file("tables")
    }

    fn file_of(&self, topic: &str) -> PathBuf {
        self.folder().join(self.0.name(topic) + ".toml")
    }

    fn init(&self) -> Ended {
        let shared = self.0.file("cluster.toml");
        let contracts = self.0.name("contracts");
        let brokers = self
            .0
            .client(&[])
            .get("bootstrap.servers")
            .unwrap()
            .to_owned();
        let text = format!(
            "kafka.'bootstrap.servers' = '{brokers}'\nhttp.listen = '127.0.0.1:0'\ncontract.topic = '{contracts}'"
        );
        fs::write(&shared, text).unwrap();
        let arguments = [
            format!("--topics={}[.].*", self.0.name("db")),
            format!("--out={}", self.folder().display()),
            format!("--lake={}", self.0.file("lake").display()),
            format!("--extends={}", shared.display()),
        ];
        run(&Vec::from_iter(
            ["init"].into_iter().chain(arguments.iter().map(|a| &**a)),
        ))
        .expect(0, &[])
    }

    fn run(&self, arguments: &str) -> Ended {
        Lakekey::start(arguments, &self.folder()).wait()
    }

    fn rows(&self, topic: &str) -> Vec<Value> {
        let topic = format!("{topic}.keyed");
        let records = (self.0.partitions(&topic) > 0).then(|| self.0.read(&topic));
        let values = records
            .into_iter()
            .flatten()
            .flat_map(|record| record.value);
        values
            .map(|value| serde_json::from_slice(&value).unwrap())
            .collect()
    }

    fn status(&self) -> Value {
        let lakekey = Lakekey::start("status --json", &self.file_of("db.orders"));
        lakekey
            .wait()
            .expect(0, &[])
            .stdout
            .parse::<Value>()
            .unwrap()[0]
            .take()
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn init_run_and_writer_config_need_no_edit_and_no_topic() {
    let database = Database::new();
    database.add("db.visits", false);
    database.init().expect(0, &["skipped.operations=none"]);
    database.run("check").expect(0, &[]);
    assert_eq!(database.0.partitions("db.orders.keyed"), 0);
    assert_eq!(database.status()["lag"], 3);
    database.run("run --until-end").expect(0, &[]);

    let orders = database.rows("db.orders");
    assert_eq!(keyed::column(&orders, "lake_key"), json!(["1", "2", "1"]));
    assert_eq!(
        keyed::column(&orders, "_hoodie_is_deleted"),
        json!([false, false, true])
    );
    let mut log = database.rows("db.visits");
    log.sort_by_key(|row| row["lake_offset"].as_i64());
    assert_eq!(keyed::column(&log, "lake_op"), json!(["c", "c", "d"]));
    assert!(log.iter().all(|row| row["_hoodie_is_deleted"] != true));
    let status = database.status();
    assert_eq!(
        json!([status["state"], status["lag"]]),
        json!(["not_running", 0])
    );

    let writers = database.0.file("writers");
    database
        .run(&format!("writer-config --out {}", writers.display()))
        .expect(0, &[]);
    let options =
        fs::read_to_string(writers.join(database.0.name("db.orders.properties"))).unwrap();
    assert!(
        options.contains("/lake/orders\n") && options.contains(r#""logicalType":"date""#),
        "{options}"
    );
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_second_init_adds_a_table_that_the_running_process_takes_up() {
    let database = Database::new();
    database.init();
    let file = database.file_of("db.orders");
    let edited = format!("# Mine.\n{}", fs::read_to_string(&file).unwrap());
    fs::write(&file, &edited).unwrap();
    fs::write(
        database.folder().join("bad.toml"),
        "extends = '_shared.toml'\nwrokers = 2",
    )
    .unwrap();
    let lakekey = Lakekey::start("run", &database.folder());
    wait_until("orders are out", || database.rows("db.orders").len() == 3);
    assert_eq!(database.status()["state"], "running");
    lakekey.await_log("wrokers");

    database.add("db.returns", true);
    database.init();
    assert_eq!(fs::read_to_string(&file).unwrap(), edited);
    wait_until("returns are out", || database.rows("db.returns").len() == 3);
    assert!(!database.file_of("db.orders.keyed").exists());
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_pipeline_waits_for_its_input_and_is_ready_meanwhile() {
    let stage = Stage::on_broker();
    let lakekey = stage.start("run", "");
    lakekey.await_metric("awaiting_input", 1);
    lakekey.await_readiness(200, "");
    stage.create("in", 2, &[]);
    stage.produce("in", &orders(0..4));
    lakekey.await_delivered(4);
    stage.assert_output_is(0..4);
}
