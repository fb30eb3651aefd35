//! Ids in Apicurio's prefix, when the settings do not say whether they are global or content ids.

use serde_json::json;

use crate::support::registry::serve;
use crate::support::*;

/// A global id, a content id, whether the input's artifact has that version, and whether its schema
/// has the key's field and the country's swapped.
type Version = (u64, u64, bool, bool);

fn registry(versions: &'static [Version]) -> String {
    serve(move |request| {
        let path = request.path().strip_prefix("/apis/registry/v2/").unwrap();
        let meta =
            |v: &Version| json!({"version": v.0.to_string(), "globalId": v.0, "contentId": v.1});
        let found = match path.split('/').collect::<Vec<_>>()[..] {
            ["ids", _, _, "references"] => Some(json!([])),
            ["ids", kind, id] => {
                let id_of = |v: &Version| if kind == "globalIds" { v.0 } else { v.1 };
                let version = versions.iter().find(|v| id_of(v).to_string() == id);
                version.map(|version| {
                    let mut schema: serde_json::Value = ORDER.parse().unwrap();
                    if version.3 {
                        schema["fields"].as_array_mut().unwrap().swap(1, 2);
                    }
                    schema
                })
            }
            [.., "versions"] => {
                let listed: Vec<_> = versions.iter().filter(|v| v.2).map(meta).collect();
                Some(json!({"count": listed.len(), "versions": listed}))
            }
            _ => None,
        };
        found.map_or(
            (404, json!({"name": "ArtifactNotFoundException"})),
            |found| (200, found),
        )
    })
}

/// One order, whose prefix has the id 2.
fn stage_with(versions: &'static [Version], id_bytes: usize) -> (Stage, String) {
    let stage = Stage::on_mock();
    let datum = &order("o-1", "DE").value.unwrap()[5..];
    stage.produce(
        "in",
        &[Event::of([&vec![0; id_bytes][..], &[2], datum].concat())],
    );
    let url = registry(versions);
    (
        stage,
        format!("[registry]\nkind = 'apicurio'\nurl = '{url}'\nid_bytes = {id_bytes}\n"),
    )
}

#[test]
fn an_id_that_may_be_a_content_id_is_asked_about_by_every_command() {
    let of_the_artifact: &[Version] = &[(2, 1, false, true), (3, 2, true, false)];
    let both_are: &[Version] = &[(2, 1, true, true), (3, 2, true, false)];
    let neither_is: &[Version] = &[(2, 1, false, true), (3, 2, false, false)];
    for (versions, id_bytes, advice) in [
        (of_the_artifact, 4, "set use_id = \"contentId\""),
        (of_the_artifact, 8, "set use_id = \"contentId\""),
        (both_are, 4, "apicurio.registry.use-id"),
        (neither_is, 4, "apicurio.registry.use-id"),
    ] {
        let (stage, settings) = stage_with(versions, id_bytes);
        for (command, code) in [("run --until-end", 2), ("audit", 1), ("check", 1)] {
            stage.run(command, &settings).expect(code, &[advice]);
        }
        assert_eq!((stage.read("out"), stage.read("dlq")), (vec![], vec![]));
        stage.enrich(&format!("{settings}use_id = 'contentId'"));
        assert_eq!(stage.read("out")[0].record_key(), "o-1");
    }
}

#[test]
fn an_id_that_the_registry_shows_to_be_global_needs_no_setting() {
    let of_the_artifact: &[Version] = &[(2, 1, true, false), (3, 2, false, true)];
    let same_schema: &[Version] = &[(2, 2, false, false)];
    let no_such_content: &[Version] = &[(2, 1, false, false)];
    for versions in [of_the_artifact, same_schema, no_such_content] {
        let (stage, settings) = stage_with(versions, 4);
        stage.enrich(&settings);
        assert_eq!(stage.read("out")[0].record_key(), "o-1");
    }
}

/// As Apicurio 3.3 answers when the input's artifact has a draft, and the output's a rule.
fn version_3() -> String {
    serve(|request| {
        let version = |n: u64, state| json!({"version": n.to_string(), "globalId": n, "contentId": n, "state": state, "artifactType": "AVRO"});
        let path = request.path().strip_prefix("/apis/registry/").unwrap();
        match path.split('/').collect::<Vec<_>>()[..] {
            ["v2", .., "references"] => (200, json!([])),
            ["v2", "ids", _, "2"] => (200, ORDER.parse().unwrap()),
            ["v2", .., "2", "meta"] | ["v2", "groups", _, "artifacts", _, "meta"] => {
                (200, version(2, "ENABLED"))
            }
            ["v2", .., "test"] => (
                400,
                json!({"name": "RuleViolationException", "message": "no"}),
            ),
            ["v3", .., "versions"] => {
                let versions = [version(2, "ENABLED"), version(3, "DRAFT")];
                (200, json!({"count": 2, "versions": versions}))
            }
            _ => (500, json!({"name": "IllegalArgumentException"})),
        }
    })
}

#[test]
fn a_draft_and_a_broken_rule_are_no_outage_in_version_3() {
    let (stage, _) = stage_with(&[], 4);
    let url = version_3();
    let settings = format!("[registry]\nkind = 'apicurio'\nurl = '{url}'\nid_bytes = 4\n");
    stage.run("audit --strict", &settings).expect(0, &[]);
    let checked = stage.run("check", &format!("{}{settings}", keyed::KEYED));
    let printed = checked.expect(1, &["compatib"]).stdout;
    assert!(!printed.contains("answered"), "{printed}");
}
