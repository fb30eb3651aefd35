//! A change feed in which an order moves and another is deleted, on a pipeline of its own.

use std::ops::ControlFlow;
use std::path::Path;

use lakekey_core::enrich::OutputRecord;
use serde_json::{Value, json};
use tokio::runtime::Handle;

use crate::config::{ConfigFile, PipelineConfig};
use crate::error::Error;
use crate::kafka::{Admin, Appender, Delivery, Producer, REQUEST_TIMEOUT, Scan, Side};
use crate::pipeline::{self, Mode, Pipeline, SharedClients};

const INPUT: &str = "shop.orders";
const OUTPUT: &str = "shop.orders.keyed";
pub(super) const TOPICS: [&str; 3] = [INPUT, OUTPUT, "shop.orders.keyed.state"];

const ROW: &str = r#"{"type": "record", "name": "Order", "fields": [
    {"name": "id", "type": "long"}, {"name": "country", "type": ["null", "string"]}]}"#;

/// What happens at the source, with Debezium's `op` and the row that it reports.
const EVENTS: [(&str, &str, i64, Option<&str>); 4] = [
    ("order 1 is placed in DE", "c", 1, Some("DE")),
    ("order 2 is placed in IN", "c", 2, Some("IN")),
    ("order 1 is now in FR", "u", 1, Some("FR")),
    ("order 2 is deleted, by its key", "d", 2, None),
];

/// One change at the source, and what the writer is told of it.
pub(crate) struct Change {
    pub event: &'static str,
    /// The path of each keyed row, and whether it is a delete.
    pub writes: Vec<(String, bool)>,
}

pub(super) fn run(brokers: &str, runtime: &Handle) -> Result<Vec<Change>, Error> {
    let folder = tempfile::tempdir()?;
    let pipeline = Pipeline::new(config(brokers, folder.path())?, Mode::UntilEnd)?;
    send(&pipeline.config)?;
    pipeline::run(&pipeline, &SharedClients::new(runtime).into())?;

    let mut changes = Vec::from(EVENTS.map(|(event, ..)| Change {
        event,
        writes: Vec::new(),
    }));
    let admin = Admin::connect(&pipeline.config.kafka, Side::Output, runtime)?;
    Scan::of_topics(&admin, &[OUTPUT.into()], "demo-report")?.for_each(|record| {
        let row: Value =
            serde_json::from_slice(record.value().unwrap_or_default()).unwrap_or_default();
        let offset = row["lake_offset"].as_u64();
        if let Some(change) = offset.and_then(|offset| changes.get_mut(offset as usize)) {
            let path = row["lake_path"].as_str().unwrap_or_default();
            change
                .writes
                .push((path.into(), row["_hoodie_is_deleted"] == true));
        }
        ControlFlow::<()>::Continue(())
    })?;
    Ok(changes)
}

fn config(brokers: &str, folder: &Path) -> Result<PipelineConfig, Error> {
    std::fs::write(folder.join("order.avsc"), ROW)?;
    let text = format!(
        r#"
        kafka."bootstrap.servers" = "{brokers}"
        output = {{ topic = "{OUTPUT}", value = "keyed-row" }}
        tracking.dir = "state"
        contract.enabled = false

        [input]
        topics = ["{INPUT}"]
        group = "demo-changes"
        format = "json"
        schema = "order.avsc"
        unwrap = "debezium"
        kafka."fetch.wait.max.ms" = "10"

        [hudi]
        version = "1.2.1"
        options."hoodie.datasource.write.recordkey.field" = "id"
        options."hoodie.datasource.write.partitionpath.field" = "country"
        "#
    );
    ConfigFile::parse(&text, folder)?.pipeline()
}

fn send(config: &PipelineConfig) -> Result<(), Error> {
    let delivery = Delivery {
        max_batch_bytes: 100_000,
        ..Delivery::default()
    };
    let producer = Producer::new(&config.kafka, delivery)?;
    let mut appender = Appender::new(producer, INPUT, REQUEST_TIMEOUT);
    for (_, op, id, country) in EVENTS {
        let mut value = json!({"before": null, "after": null, "op": op});
        value[if op == "d" { "before" } else { "after" }] = json!({"id": id, "country": country});
        appender.send(&OutputRecord {
            key: Some(json!({"id": id}).to_string().as_bytes()),
            value: Some(value.to_string().as_bytes()),
            ..OutputRecord::default()
        })?;
    }
    Ok(appender.flush(None)?)
}
