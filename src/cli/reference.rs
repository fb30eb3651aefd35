//! Makes the tables of the manual's reference from the code, and fails if the pages differ.
//!
//! A page's own text stands above the mark. `LAKEKEY_BLESS=1 cargo test --lib reference` rewrites
//! what is below it.

use std::collections::{BTreeMap, BTreeSet};

use clap::CommandFactory;
use lakekey_core::enrich::Reason;
use regex::Regex;

use super::command_line::Cli;
use crate::kafka::{Partition, fixed_properties};
use crate::telemetry::metrics::{self, Metrics};

const MARK: &str = "<!-- Generated from the code by src/cli/reference.rs. -->\n";

fn expect_page(name: &str, generated: &str) {
    let path = format!("{}/docs/reference/{name}.md", env!("CARGO_MANIFEST_DIR"));
    let page = std::fs::read_to_string(&path).unwrap();
    let (own, rest) = page.split_once(MARK).expect("the page has the mark");
    match std::env::var_os("LAKEKEY_BLESS") {
        Some(_) => std::fs::write(&path, [own, MARK, generated].concat()).unwrap(),
        None => assert_eq!(rest, generated, "run this test with LAKEKEY_BLESS=1"),
    }
}

fn table<const N: usize>(head: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows = rows
        .into_iter()
        .map(|row| format!("| {} |\n", row.join(" | ")));
    format!(
        "\n| {} |\n|{}\n{}",
        head.join(" | "),
        "---|".repeat(N),
        String::from_iter(rows)
    )
}

/// The first group of each match of `item` that follows a doc comment, with that comment.
fn documented(source: &str, item: &str) -> Vec<(String, String)> {
    let pattern = Regex::new(&format!(r"((?: */// .*\n)+)(?: *#\[.*\n)* *{item}")).unwrap();
    let entry = |found: regex::Captures<'_>| {
        let lines = found[1].lines().map(|line| &line.trim_start()[4..]);
        (found[2].to_owned(), Vec::from_iter(lines).join(" "))
    };
    pattern.captures_iter(source).map(entry).collect()
}

fn body_of<'a>(source: &'a str, head: &str) -> &'a str {
    let (_, rest) = source.split_once(&format!("{head} {{\n")).unwrap();
    rest.split_once("\n}").unwrap().0
}

fn snake_case(name: &str) -> String {
    let joints = Regex::new("([a-z])([A-Z])").unwrap();
    joints.replace_all(name, "${1}_$2").to_lowercase()
}

#[test]
fn settings() {
    let source = include_str!("../config/file.rs");
    let keys = |name: &str| {
        let keys = documented(body_of(source, &format!("struct {name}")), r"pub (\w+):");
        let row = |(key, text): (String, String)| {
            let (meaning, default) = text.split_once(" Default: ").unwrap_or((&text, ""));
            [
                format!("`{key}`"),
                default.trim_end_matches('.').into(),
                meaning.into(),
            ]
        };
        table(["Key", "Default", "Meaning"], keys.into_iter().map(row))
    };
    let mut page = format!("\n## Top level\n{}", keys("File"));
    for (name, text) in documented(source, r"pub\(super\) struct (\w+)") {
        let heading = snake_case(&name).replace("mend", "mend.FIELD");
        page += &format!("\n## `[{heading}]`\n\n{text}\n{}", keys(&name));
    }
    let fixed = fixed_properties().map(|[name, value, why]| match value {
        "" => [format!("`{name}`"), "cannot be set".into(), why.into()],
        _ => [format!("`{name}`"), format!("`{value}`"), why.into()],
    });
    page += "\n## Fixed Kafka properties\n\nAny other value would void a guarantee, and is refused at start.\n";
    expect_page(
        "settings",
        &(page + &table(["Property", "Value", "Why no other"], fixed)),
    );
}

#[test]
fn commands() {
    fn describe(command: &clap::Command, page: &mut String) {
        let mut own = command.clone().term_width(100).mut_args(|arg| {
            let is_shown_above = arg.is_global_set() && command.get_name() != "lakekey";
            arg.hide_env_values(true).hide(is_shown_above)
        });
        let name = command.get_bin_name().unwrap_or("lakekey");
        let help = own.render_help().to_string();
        let lines: Vec<_> = help.lines().map(str::trim_end).collect();
        *page += &format!("\n## {name}\n\n```text\n{}\n```\n", lines.join("\n"));
        command
            .get_subcommands()
            .for_each(|inner| describe(inner, page));
    }
    let mut root = Cli::command().disable_help_subcommand(true);
    let mut page = String::new();
    root.build();
    describe(&root, &mut page);
    expect_page("commands", &page);
}

#[test]
fn metrics() {
    let all = Metrics::new("", "");
    let _lag = all.lag_of(&Partition::new("", 0));
    all.expect_output_partitions(1);
    for rule in ["units", "formats", "from", "value"] {
        all.mended.with_label_values(&["", rule]);
    }
    let text = metrics::render([&all]);
    let family = Regex::new(r"# HELP (lakekey_\w+) (.*)\n# TYPE \S+ (\w+)\n([^#]*)").unwrap();
    let pair = Regex::new(r#"(\w+)="([^"]*)""#).unwrap();
    let rows = family.captures_iter(&text).map(|found| {
        let mut labels = BTreeMap::<_, BTreeSet<_>>::new();
        for (_, [name, value]) in pair.captures_iter(&found[4]).map(|pair| pair.extract()) {
            labels.entry(name).or_default().insert(value);
        }
        labels.retain(|name, _| !["le", "pipeline"].contains(name));
        let labels = labels.into_iter().map(|(name, values)| match values.len() {
            2..=5 => format!("`{name}`: `{}`", Vec::from_iter(values).join("`, `")),
            _ => format!("`{name}`"),
        });
        let labels = Vec::from_iter(labels).join(", ");
        [
            format!("`{}`", &found[1]),
            found[3].into(),
            labels,
            found[2].into(),
        ]
    });
    expect_page(
        "metrics",
        &table(["Metric", "Type", "Labels", "Meaning"], rows),
    );
}

#[test]
fn reasons() {
    let core = concat!(env!("CARGO_MANIFEST_DIR"), "/crates/lakekey-core/src");
    let mut page = String::new();
    let mut named = BTreeSet::new();
    for (title, file) in [
        ("Bad timestamps", "table/event_time"),
        ("Other reasons", "enrich/rejection"),
    ] {
        let source = std::fs::read_to_string(format!("{core}/{file}.rs")).unwrap();
        let reasons = documented(body_of(&source, "enum Reason"), r"(\w+),");
        named.extend(reasons.iter().map(|(name, _)| snake_case(name)));
        let rows = reasons
            .into_iter()
            .map(|(name, text)| [format!("`{}`", snake_case(&name)), text]);
        page += &format!("\n## {title}\n{}", table(["Reason", "Meaning"], rows));
    }
    assert_eq!(
        named,
        Reason::all()
            .map(|reason| reason.as_str().to_owned())
            .collect()
    );
    expect_page("reasons", &page);
}
