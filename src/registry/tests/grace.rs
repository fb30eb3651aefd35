//! "Not found" from a follower that lags, and in a flood.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;

fn with_grace(server: &Server, grace: Duration) -> Registry {
    connect(&RegistrySettings {
        not_found_grace: Some(grace),
        ..settings(&server.url())
    })
}

#[test]
fn a_schema_or_a_reference_that_comes_within_the_grace_is_found() {
    for late in ["/schemas/ids/1", "/subjects/A/versions/1"] {
        let misses = AtomicUsize::new(0);
        let server = Server::start(move |call| match call.path() {
            path if path == late && misses.fetch_add(1, Ordering::SeqCst) < 2 => error(404, 40403),
            "/schemas/ids/1" => referring("Root", &["A"]),
            "/subjects/A/versions/1" => referring("A", &[]),
            _ => error(404, 40401),
        });
        assert_eq!(fields(&with_grace(&server, REQUEST_TIMEOUT), ONE), ["A"]);
    }
}

#[test]
fn not_found_is_believed_only_after_the_grace_which_is_no_outage() {
    let server = Server::start(|_| error(404, 40403));
    let grace = Duration::from_secs(1);
    let registry = with_grace(&server, grace);
    let started = Instant::now();
    while matches!(registry.lookup(in_topic("orders", ONE)), Lookup::Pending) {
        assert_eq!(registry.outage(), None);
    }
    assert!(started.elapsed() >= grace);
    assert_unknown(&registry, 1);
}

#[test]
fn in_a_flood_every_id_is_asked_about_before_any_grace_ends_and_at_a_bounded_rate() {
    const GOOD: u32 = 1_300;

    let server = Server::start(|call| match call.path() {
        path if path == format!("/schemas/ids/{GOOD}") => schema(ORDER),
        _ => error(404, 40403),
    });
    let registry = with_grace(&server, 2 * REQUEST_TIMEOUT);
    let started = Instant::now();
    let ids = (1_000..GOOD).chain([u32::MAX, GOOD]);
    ids.clone()
        .for_each(|id| registry.prefetch_schema(in_topic("orders", SchemaRef::Id(id))));
    assert_eq!(fields(&registry, SchemaRef::Id(GOOD)), ["id"]);

    let asked = || {
        server
            .calls()
            .iter()
            .map(|call| call.path().to_owned())
            .collect::<HashSet<_>>()
    };
    let wait_for = |what: &str, holds: &dyn Fn() -> bool| {
        while !holds() {
            assert!(started.elapsed() < REQUEST_TIMEOUT, "no {what}");
            std::thread::sleep(Duration::from_millis(20));
        }
    };
    for path in ids.map(|id| format!("/schemas/ids/{}", id.cast_signed())) {
        wait_for(&path, &|| asked().contains(&path));
    }
    // A grace begins once the rights are tested, and that request may be the last in line.
    wait_for("grace", &|| registry.has_ids_in_grace());
    let requests = server.calls().len() as f64;
    assert!(
        requests <= 110.0 + 200.0 * started.elapsed().as_secs_f64(),
        "{requests}"
    );
}

#[test]
fn an_id_that_is_needed_leaves_the_queue_of_prefetches() {
    let server = Server::start(|call| match call.path() {
        "/schemas/ids/1" => schema(ORDER),
        _ => error(404, 40403),
    });
    // Each unknown id keeps its permit for longer than the lookup waits.
    let registry = with_grace(&server, 10 * REQUEST_TIMEOUT);
    for id in (5_000..6_100).chain([1]) {
        registry.prefetch_schema(in_topic("orders", SchemaRef::Id(id)));
    }
    assert_eq!(fields(&registry, ONE), ["id"]);
}
