//! Schemas by id: outages, unknown ids and references.

use std::sync::atomic::{AtomicBool, Ordering};

use super::*;

#[test]
fn many_threads_share_one_request() {
    let server = Server::start(|_| schema(ORDER));
    let registry = connect(&settings(&format!("{}/apis/ccompat/", server.url())));
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| assert_eq!(fields(&registry, ONE), ["id"]));
        }
    });
    let targets: Vec<_> = server.calls().into_iter().map(|call| call.target).collect();
    assert_eq!(
        targets,
        ["/apis/ccompat/schemas/ids/1?subject=orders-value"]
    );
}

#[test]
fn each_guid_gets_its_own_schema() {
    let server = Server::start(|call| match &*call.target {
        "/schemas/guids/01010101-0101-0101-0101-010101010101" => schema(ORDER),
        _ => schema(&ORDER.replace("\"id\"", "\"other\"")),
    });
    let registry = connect(&settings(&server.url()));
    assert_eq!(fields(&registry, SchemaRef::Guid([1; 16])), ["id"]);
    assert_eq!(fields(&registry, SchemaRef::Guid([2; 16])), ["other"]);
}

#[test]
fn a_registry_with_no_guid_lookup_is_named_as_the_cause() {
    let server = Server::start(|_| error(404, 404));
    let cause = outage(&connect(&settings(&server.url())), SchemaRef::Guid([1; 16]));
    assert!(cause.contains("cannot look up a GUID"), "{cause}");
}

#[test]
fn every_failure_but_schema_not_found_is_an_outage_that_clears_by_itself() {
    let page = |status| (status, "<html>Not Found</html>".to_owned());
    let failures = [
        (error(500, 50001), "500"),
        (error(503, 40403), "503"),
        (error(429, 429), "429"),
        (error(401, 401), "credentials"),
        (error(403, 40301), "40301"),
        (error(404, 404), "check the URL"),
        (page(404), "check the URL"),
        (page(200), "no schema"),
        ((200, "{}".to_owned()), "no schema"),
    ];
    for (failure, word) in failures {
        let healthy = Arc::new(AtomicBool::new(false));
        let switch = Arc::clone(&healthy);
        let server = Server::start(move |_| {
            if healthy.load(Ordering::SeqCst) {
                schema(ORDER)
            } else {
                failure.clone()
            }
        });
        let registry = connect(&settings(&server.url()));
        let cause = outage(&registry, ONE);
        assert!(cause.contains(word), "{cause}");

        switch.store(true, Ordering::SeqCst);
        let started = Instant::now();
        while registry.outage().is_some() {
            assert!(
                started.elapsed() < REQUEST_TIMEOUT,
                "the outage did not clear"
            );
            std::thread::sleep(Duration::from_millis(5));
        }
        assert!(matches!(
            registry.by_id.lookup(&of_orders(ONE), Duration::ZERO),
            Lookup::Ready(_)
        ));
    }
}

#[test]
fn a_silent_registry_is_an_outage() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", silent.local_addr().unwrap());
    let settings = RegistrySettings {
        timeout: Some(Duration::from_millis(50)),
        ..settings(&url)
    };
    let cause = outage(&connect(&settings), ONE);
    assert!(cause.contains("did not answer within 50ms"), "{cause}");
}

#[test]
fn a_failing_url_is_passed_over_and_then_left_alone() {
    let failing = Server::start(|_| error(503, 503));
    let working = Server::start(|_| schema(ORDER));
    let registry = connect(&settings(&format!("{}, {}", failing.url(), working.url())));
    for id in 1..=3 {
        assert_eq!(fields(&registry, SchemaRef::Id(id)), ["id"]);
    }
    assert_eq!((failing.calls().len(), working.calls().len()), (1, 3));
}

#[test]
fn one_unknown_id_repeated_costs_a_handful_of_requests() {
    let server = Server::start(|_| error(404, 40403));
    let registry = connect(&settings(&server.url()));
    for _ in 0..10_000 {
        assert_unknown(&registry, 999);
    }
    assert!((1..10).contains(&server.calls().len()));
    assert_eq!(registry.outage(), None);
}

#[test]
fn shared_and_soft_deleted_references_are_fetched_once_each() {
    let server = Server::start(|call| match &*call.target {
        "/schemas/ids/1?subject=orders-value" => referring("Root", &["C", "D"]),
        "/subjects/C/versions/1?deleted=true" => referring("C", &["B"]),
        "/subjects/D/versions/1?deleted=true" => referring("D", &["A"]),
        "/subjects/B/versions/1?deleted=true" => referring("B", &["A"]),
        "/subjects/A/versions/1?deleted=true" => referring("A", &[]),
        _ => error(404, 40401),
    });
    assert_eq!(
        fields(&connect(&settings(&server.url())), ONE),
        ["C", "D", "C.B", "D.A", "C.B.A"]
    );
    assert_eq!(server.calls().len(), 5);
}

#[test]
fn of_two_versions_of_one_reference_the_first_wins() {
    let address = |field: &str| {
        let text = ORDER
            .replace("Order", "com.acme.A")
            .replace("\"id\"", &format!("{field:?}"));
        schema(&text)
    };
    for (order, winner) in [(["A", "B"], "new"), (["B", "A"], "old")] {
        let server = Server::start(move |call| match call.path() {
            "/schemas/ids/1" => {
                let mut root: serde_json::Value = referring("Root", &order).1.parse().unwrap();
                root["references"][usize::from(order[1] == "A")]["version"] = 2.into();
                (200, root.to_string())
            }
            "/subjects/B/versions/1" => referring("B", &["A"]),
            "/subjects/A/versions/1" => address("old"),
            "/subjects/A/versions/2" => address("new"),
            _ => error(404, 40401),
        });
        let names = fields(&connect(&settings(&server.url())), ONE);
        assert_eq!(names.concat().matches(winner).count(), 2, "{names:?}");
    }
}

#[test]
fn an_outage_while_fetching_a_reference_is_still_an_outage() {
    let server = Server::start(|call| match call.path() {
        "/schemas/ids/1" => referring("Root", &["A"]),
        _ => error(500, 50001),
    });
    assert!(outage(&connect(&settings(&server.url())), ONE).contains("500"));
}

#[test]
fn a_schema_that_cannot_be_used_says_why() {
    let cycle = Server::start(|call| {
        if call.target.contains("/A/") {
            referring("A", &["B"])
        } else {
            referring("B", &["A"])
        }
    });
    assert!(unusable(&cycle).contains("cycle"));

    let dangling = Server::start(|call| {
        if call.target.contains("/A/") {
            error(404, 40402)
        } else {
            referring("B", &["A"])
        }
    });
    assert!(unusable(&dangling).contains("subject \"A\" version 1"));

    let protobuf = Server::start(|_| {
        (
            200,
            json!({ "schema": "syntax", "schemaType": "PROTOBUF" }).to_string(),
        )
    });
    assert!(unusable(&protobuf).contains("PROTOBUF"));

    let broken = Server::start(|_| schema("\"Nowhere\""));
    assert!(unusable(&broken).contains("\"Nowhere\" is not defined"));

    let huge = Server::start(|_| (200, format!("{{\"schema\":\"{}\"}}", " ".repeat(20 << 20))));
    assert!(unusable(&huge).contains("8 MiB"));
}
