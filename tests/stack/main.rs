//! The dashboard, the alerts and the manual name only what the program exports.
//!
//! The checks that need Kafka, Prometheus or other programs are in Python: `tools/dev check-stack`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

const DASHBOARD: &str = include_str!("../../dashboards/lakekey.json");
const ALERTS: &str = include_str!("../../deploy/prometheus/alerts.yml");
const RUNBOOK: &str = include_str!("../../docs/how-to/alerts.md");
const MONITORING: &str = include_str!("../../docs/reference/metrics.md");
const REASONS: &str = include_str!("../../docs/reference/reasons.md");

/// One scrape of a working pipeline.
static EXPORTED: LazyLock<String> = LazyLock::new(|| {
    let mut demo = Command::new(env!("CARGO_BIN_EXE_lakekey"))
        .args(["demo", "--follow"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(demo.stdout.take().unwrap())
        .lines()
        .map_while(Result::ok);
    let address = lines.find_map(|line| captures(r"http://(\S+)/metrics", &line).pop_first());
    let scrape = address
        .ok_or_else(|| std::io::Error::other("no address"))
        .and_then(|address| {
            let mut stream = TcpStream::connect(address)?;
            let mut text = String::new();
            stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n")?;
            stream.read_to_string(&mut text).map(|_| text)
        });
    demo.kill().unwrap();
    demo.wait().unwrap();
    scrape.expect("the demo serves its metrics")
});

fn captures(pattern: &str, text: &str) -> BTreeSet<String> {
    Regex::new(pattern)
        .unwrap()
        .captures_iter(text)
        .map(|found| found[1].to_owned())
        .collect()
}

/// Each series name, with the `label="value"` pairs that occur on it.
fn series() -> BTreeMap<String, BTreeSet<String>> {
    let mut series = BTreeMap::<_, BTreeSet<_>>::new();
    for line in Regex::new(r"(?m)^(\w+)(\{.*\})? ")
        .unwrap()
        .captures_iter(&EXPORTED)
    {
        let pairs = captures(r#"(\w+="[^"]*")"#, &line[0]);
        series.entry(line[1].to_owned()).or_default().extend(pairs);
    }
    series
}

fn assert_names_only_exported_series(queries: &str) {
    let series = series();
    let selector = Regex::new(r"\b((?:lakekey|process)_\w+)(\{[^}]*\})?").unwrap();
    let matchers = Regex::new(r#"(\w+)=~?"([^"]*)""#).unwrap();
    assert!(selector.is_match(queries));
    for found in selector.captures_iter(queries) {
        let name = &found[1];
        if name.starts_with("process_") && !cfg!(target_os = "linux") {
            continue;
        }
        let pairs = series
            .get(name)
            .unwrap_or_else(|| panic!("{name} is not exported"));
        for matcher in matchers.captures_iter(&found[0]) {
            let label = &matcher[1];
            for value in matcher[2]
                .split('|')
                .filter(|_| !["job", "instance", "pipeline"].contains(&label))
            {
                assert!(
                    pairs.contains(&format!("{label}=\"{value}\"")),
                    "{name}: {label}={value}"
                );
            }
        }
    }
}

fn panels() -> Vec<Value> {
    let dashboard: Value = serde_json::from_str(DASHBOARD).unwrap();
    let all = dashboard["panels"].as_array().unwrap();
    all.iter()
        .filter(|panel| panel["type"] != "row")
        .cloned()
        .collect()
}

fn queries(panel: &Value) -> impl Iterator<Item = &str> {
    panel["targets"]
        .as_array()
        .unwrap()
        .iter()
        .map(|target| target["expr"].as_str().unwrap())
}

#[test]
fn the_dashboard_names_only_exported_metrics_and_label_values() {
    assert_names_only_exported_series(
        &panels()
            .iter()
            .flat_map(queries)
            .collect::<Vec<_>>()
            .join("\n"),
    );
}

#[test]
fn the_alerts_and_the_runbook_name_only_exported_metrics_and_label_values() {
    assert_names_only_exported_series(ALERTS);
    assert_names_only_exported_series(RUNBOOK);
}

#[test]
fn the_manual_lists_every_metric_and_every_reason() {
    let exported = captures(r"(?m)^# TYPE (lakekey_\w+)", &EXPORTED);
    assert_eq!(captures(r"(?m)^\| `(lakekey_\w+)`", MONITORING), exported);
    for value in captures(r#"(?:reason|outcome|kind|cause|event)="(\w+)""#, &EXPORTED) {
        assert!(
            [MONITORING, REASONS]
                .concat()
                .contains(&format!("`{value}`")),
            "{value} is not explained"
        );
    }
}

#[test]
fn every_panel_has_a_unit_and_a_description_and_obeys_the_variables() {
    for panel in panels() {
        let title = &panel["title"];
        assert!(
            panel["description"]
                .as_str()
                .is_some_and(|text| !text.is_empty()),
            "{title}"
        );
        assert!(
            panel["fieldConfig"]["defaults"]["unit"].is_string(),
            "{title}"
        );
        assert_eq!(panel["datasource"]["uid"], "${datasource}", "{title}");
        for query in queries(&panel) {
            let selectors = query.matches('{').count();
            let scoped = query
                .matches(r#"{job="$job", instance=~"$instance""#)
                .count();
            let by_pipeline = query.matches(r#"pipeline=~"$pipeline""#).count();
            assert_eq!(by_pipeline, query.matches("lakekey_").count(), "{title}");
            assert!(scoped > 0 && scoped == selectors, "{title}: {query}");
        }
    }
}

#[test]
fn the_dashboard_is_not_an_export_for_sharing_which_provisioning_cannot_load() {
    assert!(!DASHBOARD.contains("__inputs") && !DASHBOARD.contains("${DS_"));
    assert_eq!(
        serde_json::from_str::<Value>(DASHBOARD).unwrap()["id"],
        Value::Null
    );
}

#[test]
fn each_alert_links_to_its_own_runbook_entry() {
    let alerts = captures(r"- alert: (\w+)", ALERTS);
    assert!(!alerts.is_empty());
    assert_eq!(captures(r"(?m)^## (\w+)$", RUNBOOK), alerts);
    for rule in ALERTS.split("- alert: ").skip(1) {
        let name = rule.lines().next().unwrap();
        let link = format!("runbook: docs/how-to/alerts.md#{}\n", name.to_lowercase());
        assert!(rule.contains(&link), "{name}");
    }
}
