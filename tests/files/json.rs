//! Files of JSON events under `[input] format = "json"`, and the rules that an audit proposes.

use serde_json::json;

use crate::{BY_DAY, Folder, MARCH, assert_contains, audit};

const JSON: &str = "[input]\nformat = 'json'\nschema = 'orders.avsc'\n";

#[test]
fn a_file_gets_the_keys_of_a_topic_however_it_was_saved() {
    let folder = Folder::new(&format!("{BY_DAY}{JSON}"), []);
    let rows = json!([{"id": 7, "ts": MARCH.to_string()}, {"ts": MARCH, "id": "é"}]);
    let pretty = format!("\u{feff}{rows:#}").replace('\n', "\r\n");
    let utf16: Vec<_> = pretty.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [
        format!("{}\n{}", rows[0], rows[1]).into_bytes(),
        pretty.into_bytes(),
        utf16,
    ] {
        folder.write("orders.jsonl", content);
        let line =
            |key| format!("{{\"record_key\":\"{key}\",\"partition_path\":\"2026/03/01\"}}\n");
        assert_eq!(folder.run("keys orders.jsonl", 0).0, line("7") + &line("é"));
    }
}

#[test]
fn the_rule_that_an_audit_prints_cures_as_many_as_it_says() {
    for format in ["", JSON] {
        let rows = [MARCH, MARCH / 1000, MARCH * 1000, 0].map(|ts| json!({"id": "a", "ts": ts}));
        let folder = Folder::new(&format!("{BY_DAY}{format}"), rows.clone());
        assert_contains(
            &folder.run_on_orders("audit", 0).0,
            &["would cure 2", "\n[mend.ts]\n"],
        );
        let rules = audit(&folder)["mend"]["toml"].as_str().unwrap().to_owned();
        let report = audit(&Folder::new(&format!("{BY_DAY}{format}{rules}"), rows));
        assert_eq!(
            json!([report["delivered"], report["mended"], report["mend"]]),
            json!([3, 2, null])
        );
    }
}

#[test]
fn a_mistake_in_the_settings_is_named() {
    for (settings, phrase) in [
        ("[mend.ts]\nunit = ['seconds']", "did you mean `units`"),
        ("[mend.ts]\nunits = ['second']", "`seconds`"),
        ("[mend.ts]\nformats = ['qq']", "`formats` in [mend.ts]"),
        ("[mend.a.b]\nfrom = 'a.b'", "[mend.a.b] must name another"),
        ("[mend.ts]", "has no rule"),
        ("[input]\nschema = 'orders.avsc'", "format = \"json\""),
        (
            "[input]\nformat = 'json'\nschema = 'absent.avsc'",
            "absent.avsc",
        ),
        (
            "[input]\nformat = 'json'\nreader_schema = 'latest'",
            "reader_schema is for Avro",
        ),
    ] {
        let folder = Folder::new(&format!("{BY_DAY}{settings}"), []);
        assert_contains(&folder.run("keys orders.jsonl", 2).1, &[phrase]);
    }
}
