//! Progress bars. They draw on standard error, and only if that is a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub(super) fn table_files() -> ProgressBar {
    bar("{bar:40} {human_pos} of {human_len} files, {eta} left")
}

pub(super) fn topic_records() -> ProgressBar {
    bar("{bar:40} {human_pos} of {human_len} records, {eta} left")
}

pub(super) fn file_records() -> ProgressBar {
    bar("{spinner} {human_pos} records")
}

pub(super) fn bounded_run() -> ProgressBar {
    bar("{wide_bar} {human_pos} of {human_len} records, {eta} left")
}

pub(super) fn counting(things: &str) -> ProgressBar {
    bar(&format!(
        "{{bar:40}} {{human_pos}} of {{human_len}} {things}, {{eta}} left"
    ))
}

fn bar(template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template);
    ProgressBar::new(0)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_finish(ProgressFinish::AndClear)
}
