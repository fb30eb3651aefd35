//! The client against scripted servers.

mod contexts;
mod grace;
mod lookups;
mod oauth;
mod requests;
mod rights;
#[path = "../../../tests/support/http_server.rs"]
mod server;
mod subjects;
mod tls;

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use lakekey_core::enrich::{Lookup, NamedSchema, Reason, Schemas};
use lakekey_core::framing::{Part, SchemaRef};
use serde_json::json;

use super::source::SchemaKey;
use super::*;
use server::{Response, Server};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
const ONE: SchemaRef = SchemaRef::Id(1);
const ORDER: &str = r#"{"type":"record","name":"Order","fields":[{"name":"id","type":"int"}]}"#;

static RUNTIME: LazyLock<tokio::runtime::Runtime> =
    LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());

fn settings(url: &str) -> RegistrySettings {
    RegistrySettings {
        urls: vec![url.to_owned()],
        not_found_grace: Some(Duration::from_millis(50)),
        ..RegistrySettings::default()
    }
}

fn in_topic(topic: &str, id: SchemaRef) -> NamedSchema<'_> {
    let part = Part::Value;
    NamedSchema { id, topic, part }
}

fn of_orders(id: SchemaRef) -> SchemaKey {
    let subject = "orders-value".into();
    SchemaKey { id, subject }
}

#[track_caller]
fn assert_unknown(registry: &Registry, id: u32) {
    match registry
        .by_id
        .lookup(&of_orders(SchemaRef::Id(id)), REQUEST_TIMEOUT)
    {
        Lookup::Rejected(rejection) => assert_eq!(rejection.reason, Reason::UnknownSchema),
        other => panic!("{other:?}, with outage {:?}", registry.outage()),
    }
}

fn connect(settings: &RegistrySettings) -> Registry {
    Registry::new(settings, RUNTIME.handle().clone()).unwrap()
}

fn refusal(settings: &RegistrySettings) -> String {
    Registry::new(settings, RUNTIME.handle().clone())
        .err()
        .expect("the settings were accepted")
}

fn schema(text: &str) -> Response {
    (200, json!({ "schema": text }).to_string())
}

fn error(status: u16, code: u32) -> Response {
    (
        status,
        json!({ "error_code": code, "message": "no" }).to_string(),
    )
}

/// A record with one field for each type that it refers to, whose subject is its name.
fn referring(name: &str, to: &[&str]) -> Response {
    let fields: Vec<_> = to
        .iter()
        .map(|to| json!({ "name": to, "type": format!("com.acme.{to}") }))
        .collect();
    let references: Vec<_> = to
        .iter()
        .map(|to| json!({ "name": to, "subject": to, "version": 1 }))
        .collect();
    let text = json!({ "type": "record", "name": name, "namespace": "com.acme", "fields": fields });
    (
        200,
        json!({ "schema": text.to_string(), "references": references }).to_string(),
    )
}

#[track_caller]
fn fields(registry: &Registry, id: SchemaRef) -> Vec<String> {
    match registry.by_id.lookup(&of_orders(id), REQUEST_TIMEOUT) {
        Lookup::Ready(schema) => schema.field_names(),
        other => panic!("{other:?}, with outage {:?}", registry.outage()),
    }
}

#[track_caller]
fn unusable(server: &Server) -> String {
    match connect(&settings(&server.url()))
        .by_id
        .lookup(&of_orders(ONE), REQUEST_TIMEOUT)
    {
        Lookup::Rejected(rejection) if rejection.reason == Reason::BadSchema => rejection.message,
        other => panic!("{other:?}"),
    }
}

#[track_caller]
fn outage(registry: &Registry, id: SchemaRef) -> String {
    let started = Instant::now();
    loop {
        let lookup = registry
            .by_id
            .lookup(&of_orders(id), Duration::from_millis(5));
        assert!(matches!(lookup, Lookup::Pending), "{lookup:?}");
        assert!(
            started.elapsed() < REQUEST_TIMEOUT,
            "no outage was reported"
        );
        if let Some(cause) = registry.outage() {
            return cause;
        }
    }
}
