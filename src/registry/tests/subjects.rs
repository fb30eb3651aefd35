//! Listing and registering versions, which go through schema_registry_converter.

use super::*;
use crate::registry::error::RegisterError;
use crate::registry::schema_text::SchemaText;

fn versions(registry: &Registry, subject: &str) -> Result<Vec<String>, String> {
    let listed = RUNTIME.block_on(registry.backend.source.versions(subject));
    listed.map_err(|outage| outage.to_string())
}

fn register(registry: &Registry, subject: &str) -> Result<Vec<SchemaRef>, RegisterError> {
    let text = SchemaText::new(ORDER.into());
    RUNTIME.block_on(registry.backend.source.register(subject, &text))
}

#[test]
fn a_subject_is_escaped_once_and_a_url_with_a_proxys_page_is_passed_over() {
    let proxy = Server::start(|_| (200, "<html>Sign in</html>".into()));
    let server = Server::start(|call| match (&*call.target, call.body.is_empty()) {
        ("/api/subjects/:.c:a%2Fb%20%25%3F/versions", true) => (200, "[10, 2]".into()),
        ("/api/subjects/:.c:a%2Fb%20%25%3F/versions", false) => (200, r#"{"id": 4}"#.into()),
        _ => error(404, 40401),
    });
    let registry = || connect(&settings(&format!("{},{}/api", proxy.url(), server.url())));
    let subject = ":.c:a/b %?";
    assert_eq!(versions(&registry(), subject).unwrap(), ["2", "10"]);
    assert_eq!(register(&registry(), subject).unwrap(), [SchemaRef::Id(4)]);
    assert_eq!(proxy.calls().len(), 2);
    assert_eq!(versions(&registry(), "missing"), Ok(Vec::new()));
}

#[test]
fn a_refusal_is_told_from_an_outage_and_neither_shows_the_login() {
    const LOGIN: &str = "Basic bWU6aHVudGVyMg==";

    for (status, is_refusal) in [
        (401, false),
        (403, true),
        (404, false),
        (429, false),
        (500, false),
    ] {
        let body = json!({ "error_code": status, "message": LOGIN }).to_string();
        let server = Server::start(move |_| (status, body.clone()));
        let registry = connect(&settings(&format!("http://me:hunter2@{}", server.address)));
        let error = register(&registry, "out-value").unwrap_err();
        assert_eq!(
            matches!(error, RegisterError::Refused(_)),
            is_refusal,
            "{error}"
        );
        for message in [
            error.to_string(),
            versions(&registry, "out-value").unwrap_err(),
        ] {
            assert!(message.contains(&status.to_string()), "{message}");
            assert!(
                !message.contains("hunter2") && !message.contains(LOGIN),
                "{message}"
            );
        }
        for call in server.calls() {
            assert_eq!(call.authorization.as_deref(), Some(LOGIN));
        }
    }
}
