//! The demo's text: 80 columns, and coloured only on a terminal.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use console::style;
use lakekey_core::text::{counted, grouped, printable};

use super::layout::wrap;
use crate::demo::{
    Addresses, Change, DEAD_LETTERS, Day, FOLLOW_RATE, Findings, INPUT, Latency, OUTPUT, Totals,
};

const WIDTH: usize = 80;
const BAR_WIDTH: u64 = 18;

pub(crate) fn render(findings: &Findings, changes: &[Change]) -> String {
    let sections = [
        summary(findings),
        samples(findings),
        routing(findings),
        held_back(findings),
        latency(findings),
        followed(changes),
        mended(findings),
        tables(findings),
    ];
    sections.map(|lines| lines.join("\n") + "\n\n").concat()
}

fn heading(text: &str) -> String {
    style(text).bold().to_string()
}

fn summary(findings: &Findings) -> Vec<String> {
    let good = findings.delivered();
    let bad = findings.dead_letters();
    vec![
        format!(
            "{} on an embedded Kafka and schema registry",
            heading("lakekey demo,")
        ),
        format!(
            "  {} Avro {INPUT} → {} to {OUTPUT}, {} to {DEAD_LETTERS}",
            grouped(good + bad),
            style(grouped(good)).green(),
            style(grouped(bad)).yellow(),
        ),
    ]
}

fn samples(findings: &Findings) -> Vec<String> {
    let columns = format!(
        "{:<9}{:<9}{:<18}{:<12}{:<16}partition",
        "id", "country", "created_at", "record key", "partition path"
    );
    let mut lines = vec![
        heading("Each record gets Hudi's record key and partition path as headers"),
        format!("  {}", style(columns).dim()),
    ];
    lines.extend(findings.samples.iter().take(3).map(|sample| {
        let order = &sample.order;
        format!(
            "  {:<9}{:<9}{:<15}→  {:<12}{:<16}{}",
            order["id"].to_string(),
            order["country"].as_str().unwrap_or_default(),
            order["created_at"].to_string(),
            style(&sample.record_key).cyan(),
            style(&sample.partition_path).cyan(),
            sample.partition,
        )
    }));
    lines
}

fn routing(findings: &Findings) -> Vec<String> {
    let total = |paths: &BTreeMap<String, u64>| paths.values().sum::<u64>();
    let busiest = findings
        .partitions
        .iter()
        .map(total)
        .max()
        .unwrap_or(0)
        .max(1);
    let mut lines = vec![heading("All records of a path go to one output partition")];
    for (partition, paths) in findings.partitions.iter().enumerate() {
        let bar = "■".repeat((total(paths) * BAR_WIDTH).div_ceil(busiest) as usize);
        let mut names: Vec<&str> = paths.keys().map(String::as_str).collect();
        names.sort_by_key(|name| Reverse(paths[*name]));
        let more = match names.len() {
            0..=2 => String::new(),
            count => style(format!("and {} more", count - 2)).dim().to_string(),
        };
        names.truncate(2);
        let line = format!(
            "  {partition}  {:<width$} {:>5}  {}  {more}",
            style(bar).green(),
            grouped(total(paths)),
            names.join("  "),
            width = BAR_WIDTH as usize,
        );
        lines.push(line.trim_end().to_owned());
    }
    lines
}

fn held_back(findings: &Findings) -> Vec<String> {
    let mut reasons: Vec<_> = findings.by_reason.iter().collect();
    reasons.sort_by_key(|(_, held)| Reverse(held.count));
    let mut lines = vec![heading("Bad records are held back, each with its reason")];
    for (rank, (reason, held)) in reasons.into_iter().enumerate() {
        let lead = format!("  {:>3}  {:<14}", held.count, style(reason).yellow());
        let indent = console::measure_text_width(&lead);
        // One whole message shows what they are like; the rest would fill the screen.
        let message = &held.first_message;
        let message = if rank == 0 {
            message
        } else {
            first_clause(message)
        };
        lines.push(wrap(&lead, &printable(message, 400), indent, WIDTH));
    }
    lines
}

fn latency(findings: &Findings) -> Vec<String> {
    let line = |name: &str, latency: &Latency| {
        let tail = latency
            .p99_bound
            .map(|bound| format!(", 99% within {}", milliseconds(bound)));
        format!(
            "  {name:<34}mean {}{}",
            milliseconds(latency.mean),
            tail.unwrap_or_default()
        )
    };
    vec![
        heading("Latency, until the output is acknowledged"),
        line("from being read by lakekey", &findings.processing),
        line("from being sent by the shop", &findings.end_to_end),
    ]
}

fn followed(changes: &[Change]) -> Vec<String> {
    let mut lines = vec![heading(
        "In a change feed, the writer is told where each row was",
    )];
    for Change { event, writes } in changes {
        let writes = writes.iter().map(|(path, is_delete)| match is_delete {
            true => style(format!("delete from {path}")).cyan().to_string(),
            false => format!("write to {path}"),
        });
        lines.push(format!(
            "  {event:<32}→  {}",
            Vec::from_iter(writes).join(", ")
        ));
    }
    lines
}

fn mended(Findings { mended, .. }: &Findings) -> Vec<String> {
    let line = |count: u64, kind: &str, how: &str| {
        format!("  {:>3}  {kind:<24}{how}", style(count).green())
    };
    vec![
        heading("Orders whose created_at was wrong are mended"),
        line(
            mended.in_seconds,
            "in seconds",
            "by the rule units = [\"seconds\"]",
        ),
        line(mended.null, "null", "by the rule from = \"updated_at\""),
        line(
            mended.edited,
            "zero, or a year ahead",
            "by an edit, and lakekey dlq replay --file",
        ),
    ]
}

fn tables(Findings { without, with, .. }: &Findings) -> Vec<String> {
    let line = |label: &str, left: &str, right: &str| format!("  {label:<14}{left:<36}{right}");
    let cell = |day: Option<&Day>| match day {
        Some(day) => format!(
            "{} in {}",
            counted(day.rows, "row"),
            counted(day.folders, "folder")
        ),
        None => "none".into(),
    };
    let mut lines = vec![
        heading("The Hudi table that these orders make"),
        style(line("folders", "without lakekey", "with lakekey"))
            .dim()
            .to_string(),
    ];
    let kept = with.days();
    for (day, size) in without.days() {
        let label = format!("*/{day}");
        let left = cell(Some(&size));
        let right = cell(kept.get(day));
        lines.push(match without.wrong_days.contains(day) {
            true => style(line(&label, &format!("{left}, misfiled"), &right))
                .yellow()
                .to_string(),
            false => line(&label, &left, &right),
        });
    }
    let outcome = |fatal| match fatal {
        0 => "runs to the end".into(),
        _ => format!("fails until {} are removed", counted(fatal, "event")),
    };
    lines.push(line(
        "the writer",
        &outcome(without.fatal_events),
        &outcome(with.fatal_events),
    ));
    lines
}

pub(crate) fn next_steps() -> String {
    format!(
        "Next: {} keeps it running; {} has the rest.\n",
        style("lakekey demo --follow").cyan(),
        style("lakekey --help").cyan(),
    )
}

pub(crate) fn following(addresses: &Addresses) -> String {
    let Addresses {
        brokers,
        registry,
        metrics,
    } = addresses;
    let title = heading(&format!(
        "Sending {FOLLOW_RATE} orders a second, until Ctrl-C"
    ));
    format!(
        "{title}\n  Kafka     {brokers}\n  Registry  {registry}\n  Metrics   http://{metrics}/metrics\n\n"
    )
}

pub(crate) fn progress(before: &Totals, now: &Totals) -> String {
    format!(
        "  {:>9} delivered  {:>6} held back   mean latency {}\n",
        style(grouped(now.delivered)).green(),
        style(grouped(now.dead_letters)).yellow(),
        milliseconds(now.mean_processing_since(before)),
    )
}

fn milliseconds(seconds: f64) -> String {
    format!("{} ms", grouped((seconds * 1000.0).round() as u64))
}

/// Shortens a message for display. A dead letter stores its message as one string, so it has no
/// parts to choose from.
fn first_clause(text: &str) -> &str {
    let end = [": ", "; "].iter().filter_map(|stop| text.find(stop)).min();
    &text[..end.unwrap_or(text.len())]
}
