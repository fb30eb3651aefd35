//! Applies a command for one pipeline to each of a folder's.

use std::path::{Path, PathBuf};

use console::style;
use lakekey_core::text::printable;

use super::output::{captured, print, safe_json};
use super::pipelines::conclude;
use crate::config::fleet;
use crate::error::Error;
use crate::parallel;

/// What a command has found for one pipeline.
pub(super) enum Finding {
    /// In a folder, these words stand for all that the command has printed.
    Healthy(String),
    Notable,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    /// Several pipelines at once.
    Text,
    /// One pipeline after the other, for a command that takes much memory.
    TextInTurn,
    /// One object, with a member for each file.
    Json,
}

/// A lone file is passed to `command`, which then prints as it goes.
pub(super) fn for_each(
    path: &Path,
    style_of_output: Style,
    command: impl Fn(&Path) -> Result<Finding, Error> + Sync,
) -> Result<(), Error> {
    if !path.is_dir() {
        return command(path).map(drop);
    }
    let files = fleet::files(&[path.into()])?.pipelines;
    let mut failures = Vec::new();
    let mut reports = serde_json::Map::new();
    let run = |file: &PathBuf| captured(|| command(file));
    let mut finish = |file: &PathBuf, (outcome, text): (Result<Finding, Error>, String)| {
        let name = name_of(file);
        let _ = match &outcome {
            _ if style_of_output == Style::Json => {
                reports.insert(
                    name.clone(),
                    serde_json::from_str(&text).unwrap_or_default(),
                );
                Ok(())
            }
            Ok(Finding::Healthy(words)) => print(&format!(
                "{}  {name}: {words}\n",
                style("ok").green().bold()
            )),
            _ if text.is_empty() => Ok(()),
            _ => print(&format!("\n{}\n{text}\n", style(&name).bold())),
        };
        failures.extend(outcome.err().map(|error| (name, error)));
    };
    match style_of_output {
        Style::Text => parallel::for_each(&files, run, finish),
        Style::TextInTurn | Style::Json => files.iter().for_each(|file| finish(file, run(file))),
    }
    if style_of_output == Style::Json {
        print(&format!(
            "{}\n",
            safe_json(&format!("{:#}", serde_json::Value::from(reports)))
        ))?;
    }
    conclude(&failures, files.len())
}

/// A file's name without its extension.
pub(super) fn name_of(file: &Path) -> String {
    printable(&file.file_stem().unwrap_or_default().to_string_lossy(), 300)
}
