//! Tokens by client credentials, and Confluent Cloud's headers.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;

const SECRET: &str = "hunter2";

/// Each token replaces the one before, and `issued` counts them.
fn start(life: serde_json::Value) -> (Server, RegistrySettings, Arc<AtomicUsize>) {
    let issued = Arc::new(AtomicUsize::new(0));
    let count = issued.clone();
    let server = Server::start(move |call| {
        let current = format!("Bearer t{}", count.load(Ordering::SeqCst));
        match (call.path(), call.authorization.as_deref()) {
            ("/token", Some("Basic bWU6aHVudGVyMg==")) => {
                let token = format!("t{}", count.fetch_add(1, Ordering::SeqCst) + 1);
                (
                    200,
                    json!({ "access_token": token, "expires_in": life }).to_string(),
                )
            }
            ("/token", given) => (
                401,
                json!({ "error": "invalid_client", "error_description": given }).to_string(),
            ),
            (_, given) if given == Some(&current) => schema(ORDER),
            _ => error(401, 401),
        }
    });
    let settings = RegistrySettings {
        oauth: OAuthSettings {
            token_url: Some(format!("{}/token", server.url())),
            client_id: Some("me".into()),
            client_secret: Some(SECRET.into()),
            scope: Some("schema registry".into()),
        },
        logical_cluster: Some("lsrc-1".into()),
        identity_pool_id: Some("pool-2".into()),
        ..settings(&server.url())
    };
    (server, settings, issued)
}

#[test]
fn one_token_serves_many_requests_with_the_clouds_headers() {
    let (server, settings, issued) = start(3600.into());
    let registry = connect(&settings);
    (1..4).for_each(|id| assert_eq!(fields(&registry, SchemaRef::Id(id)), ["id"]));
    assert_eq!(issued.load(Ordering::SeqCst), 1);
    let calls = server.calls();
    assert_eq!(
        calls[0].body,
        "grant_type=client_credentials&scope=schema+registry"
    );
    for header in [
        "target-sr-cluster: lsrc-1",
        "confluent-identity-pool-id: pool-2",
    ] {
        assert!(calls[1].head.contains(&header.into()) && !calls[0].head.contains(&header.into()));
    }
}

#[test]
fn a_token_is_renewed_before_it_expires_and_after_it_is_revoked() {
    let (server, settings, issued) = start("1".into());
    let registry = connect(&settings);
    fields(&registry, ONE);
    std::thread::sleep(Duration::from_millis(900));
    fields(&registry, SchemaRef::Id(2));
    assert_eq!(
        (issued.load(Ordering::SeqCst), server.calls().len()),
        (2, 4)
    );

    let (_server, settings, issued) = start(3600.into());
    let registry = connect(&settings);
    fields(&registry, ONE);
    issued.fetch_add(1, Ordering::SeqCst);
    assert_eq!(fields(&registry, SchemaRef::Id(2)), ["id"]);
}

#[test]
fn a_refused_secret_is_an_outage_that_does_not_show_it() {
    let (server, mut settings, _) = start(3600.into());
    settings.oauth.client_secret = Some("wrong".into());
    let url = server.url();
    assert_eq!(
        outage(&connect(&settings), ONE),
        format!(
            "cannot fetch schema id 1: {url} needs an OAuth token, and {url}/token answered 401 \
             Unauthorized (invalid_client)"
        )
    );
    settings.oauth.client_id = None;
    assert!(refusal(&settings).contains("set all three"));
}
