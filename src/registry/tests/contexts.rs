//! Ids are handed out in each context, so one number can name several schemas.

use super::*;

/// Mimics Confluent's search: the subject in the default context, then in the other contexts, and
/// then the id alone.
fn server() -> Server {
    Server::start(|call| match &*call.target {
        "/schemas/ids/1?subject=staged-value" => {
            let mut reply: serde_json::Value = referring("Root", &["A"]).1.parse().unwrap();
            reply["subject"] = ":.staging:staged-value".into();
            (200, reply.to_string())
        }
        "/subjects/:.staging:A/versions/1?deleted=true" => referring("A", &["B"]),
        "/subjects/:.staging:B/versions/1?deleted=true" => referring("B", &[]),
        "/schemas/ids/1?subject=staged-key" => schema(&ORDER.replace("\"id\"", "\"key\"")),
        target if target.starts_with("/schemas/ids/1") => schema(ORDER),
        _ => error(404, 40401),
    })
}

#[test]
fn one_id_is_kept_apart_by_subject_and_references_stay_in_their_context() {
    let server = server();
    let registry = connect(&settings(&server.url()));
    let of_keys = NamedSchema {
        part: Part::Key,
        ..in_topic("staged", ONE)
    };
    for _ in 0..2 {
        for (named, expected) in [
            (in_topic("orders", ONE), &["id"][..]),
            (in_topic("staged", ONE), &["A", "A.B"]),
            (of_keys, &["key"]),
        ] {
            match registry
                .by_id
                .lookup(&registry.backend.key_of(named), REQUEST_TIMEOUT)
            {
                Lookup::Ready(schema) => assert_eq!(schema.field_names(), expected),
                other => panic!("{other:?}"),
            }
        }
    }
    assert_eq!(server.calls().len(), 5);
}
