//! Registries that give one answer for a missing schema and for a missing right.

use std::sync::atomic::{AtomicBool, Ordering};

use super::*;

const TWO: SchemaRef = SchemaRef::Id(2);

/// Each mock follows that server's source code, and has ids 1 and 2 under one subject.
#[derive(Clone, Copy, Debug)]
enum Vendor {
    Redpanda,
    /// It says "forbidden" of a subject that one may not read.
    OlderKarapace,
    Karapace,
}

const VENDORS: [Vendor; 3] = [Vendor::Redpanda, Vendor::OlderKarapace, Vendor::Karapace];

fn start(vendor: Vendor, subject: &'static str) -> (Server, Registry, Arc<AtomicBool>) {
    let right = Arc::new(AtomicBool::new(true));
    let may_read = right.clone();
    let server = Server::start(move |call| {
        let may_read = may_read.load(Ordering::SeqCst);
        let is_latest = call.path() == format!("/subjects/{subject}/versions/latest");
        match (call.path(), vendor) {
            ("/schemas/ids/1" | "/schemas/ids/2", _) if may_read => schema(ORDER),
            _ if may_read && is_latest => (200, json!({ "id": 2, "schema": ORDER }).to_string()),
            (_, Vendor::Redpanda) => error(403, 403),
            (path, _) if path.starts_with("/schemas") => error(404, 40403),
            (_, Vendor::OlderKarapace) => (403, json!({ "message": "Forbidden" }).to_string()),
            (_, Vendor::Karapace) => error(404, 40401),
        }
    });
    let registry = connect(&RegistrySettings {
        username: Some("lakekey".into()),
        not_found_grace: Some(Duration::from_secs(1)),
        ..settings(&server.url())
    });
    (server, registry, right)
}

#[test]
fn an_id_that_does_not_exist_is_unknown() {
    for vendor in VENDORS {
        let (_server, registry, _) = start(vendor, "orders-value");
        assert_unknown(&registry, 999);
    }
}

#[test]
fn a_missing_right_is_an_outage_from_the_start_or_later() {
    for (vendor, is_later) in VENDORS.into_iter().flat_map(|v| [(v, false), (v, true)]) {
        let (_server, registry, right) = start(vendor, "orders-value");
        if is_later {
            assert_eq!(fields(&registry, ONE), ["id"]);
        }
        right.store(false, Ordering::SeqCst);
        let cause = outage(&registry, TWO);
        assert!(
            cause.contains("right") && cause.contains("orders-value"),
            "{vendor:?}: {cause}"
        );
        right.store(true, Ordering::SeqCst);
        assert_eq!(fields(&registry, TWO), ["id"]);
    }
}

#[test]
fn a_topic_with_no_subject_of_its_own_is_judged_by_its_other_ids() {
    let (_server, registry, _) = start(Vendor::Karapace, "com.acme.Order");
    assert!(outage(&registry, SchemaRef::Id(999)).contains("register the subject"));
    assert_eq!(fields(&registry, ONE), ["id"]);
    assert_unknown(&registry, 999);
}

#[test]
fn an_id_under_another_subject_is_a_missing_right_if_the_registry_tells() {
    let server = Server::start(|call| match call.path() {
        "/schemas/ids/1" | "/subjects/orders-value/versions/latest" => {
            (200, json!({ "id": 1, "schema": ORDER }).to_string())
        }
        "/schemas/ids/2/versions" => (200, json!([{ "subject": "x", "version": 1 }]).to_string()),
        "/schemas/ids/3/versions" => error(404, 40403),
        "/schemas/ids/4" => error(403, 40301),
        _ => error(403, 403),
    });
    let registry = || connect(&settings(&server.url()));
    assert!(outage(&registry(), TWO).contains("403"));
    assert_unknown(&registry(), 3);
    assert!(outage(&registry(), SchemaRef::Id(4)).contains("40301"));
}
