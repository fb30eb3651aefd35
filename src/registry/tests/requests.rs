//! Credentials, URLs, and the requests that name a subject.

use super::*;

#[test]
fn credentials_are_sent_and_never_shown() {
    const BASIC: &str = "Basic c3ZjQGV4YW1wbGUuY29tOnBAc3M6dy9yZA==";

    let server = Server::start(|call| {
        (
            401,
            json!({ "error_code": 401, "message": call.authorization }).to_string(),
        )
    });
    let some = |text: &str| Some(text.to_owned());
    let with_userinfo = |userinfo| settings(&format!("http://{userinfo}@{}", server.address));
    let cases = [
        (
            RegistrySettings {
                username: some("svc@example.com"),
                password: some("p@ss:w/rd"),
                ..with_userinfo("old:stale")
            },
            BASIC,
        ),
        (with_userinfo("svc%40example.com:p%40ss%3Aw%2Frd"), BASIC),
        (
            RegistrySettings {
                bearer_token: some("t0ken\n"),
                ..settings(&server.url())
            },
            "Bearer t0ken",
        ),
    ];
    for (settings, header) in cases {
        let registry = connect(&settings);
        let cause = registry.latest("orders-value").unwrap_err();
        assert_eq!(
            server.calls().pop().unwrap().authorization.as_deref(),
            Some(header)
        );
        assert_eq!(registry.describe(), server.url());
        let advice = "check the credentials and their rights";
        assert_eq!(
            cause,
            format!(
                "{} answered 401 Unauthorized (error code 401); {advice}",
                server.url()
            )
        );
    }
}

#[test]
fn a_malformed_url_is_refused_without_repeating_it() {
    for url in [
        "http://u:p@ss:hunter2/x@host",
        "http://u:1/hunter2@host",
        "http://u:1#hunter2@host",
        "u:hunter2@host",
        "hunter2",
    ] {
        let message = refusal(&settings(url));
        assert!(
            message.starts_with("registry URL number 1") && !message.contains("hunter2"),
            "{message}"
        );
    }
}

#[test]
fn the_latest_schema_of_a_subject_is_found_or_absent() {
    let server = Server::start(|call| match &*call.target {
        "/subjects/a%2Fb%20c%3F-value/versions/latest" => {
            (200, json!({ "id": 9, "schema": ORDER }).to_string())
        }
        _ => error(404, 40401),
    });
    let registry = connect(&settings(&server.url()));
    let (id, schema) = registry.latest("a/b c?-value").unwrap().unwrap();
    assert_eq!(
        (id, schema.field_names()),
        (SchemaRef::Id(9), vec!["id".to_owned()])
    );
    assert!(registry.latest("other-value").unwrap().is_none());
}

#[test]
fn registering_gives_the_id_or_the_reason_for_the_refusal() {
    let server = Server::start(|call| match &*call.target {
        "/subjects/new/versions" => (200, json!({ "id": 4 }).to_string()),
        _ => (
            409,
            json!({ "error_code": 409, "message": "incompatible" }).to_string(),
        ),
    });
    let registry = connect(&settings(&server.url()));
    assert_eq!(registry.register("new", ORDER), Ok(SchemaRef::Id(4)));
    assert_eq!(
        server.calls()[0].body,
        json!({ "schema": ORDER }).to_string()
    );
    let cause = registry.register("old", ORDER).unwrap_err();
    assert!(
        cause.ends_with("refused the schema: \"incompatible\""),
        "{cause}"
    );
}
