//! The format in which Hudi Streamer reads `--props`. It only looks like `java.util.Properties`.

use std::collections::BTreeMap;

use crate::java::text;
use crate::table::hudi::options::known_names;

/// What `\s` matches in Java.
const BLANKS: [char; 4] = [' ', '\t', '\x0B', '\x0C'];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Line {
    Option { name: String, value: String },
    Include(String),
}

/// The lines that say something, in order. There are no escapes, and no line is continued.
pub fn parse(file: &str) -> Vec<Line> {
    file.split(['\n', '\r']).filter_map(parse_line).collect()
}

fn parse_line(line: &str) -> Option<Line> {
    let (name, value) = line.split_once('=').or_else(|| line.split_once(BLANKS))?;
    let [name, value] = [name, value].map(|part| {
        let words: Vec<_> = part.split(BLANKS).filter(|word| !word.is_empty()).collect();
        text::trim(&words.join(" ")).to_owned()
    });
    if line.starts_with("include=") || line.starts_with("include =") {
        return Some(Line::Include(value));
    }
    // Streamer takes most such comments for options, but under names that mean nothing to Hudi.
    (!name.is_empty() && !name.starts_with(['#', '!'])).then_some(Line::Option { name, value })
}

/// A warning for each option that bears on keys, and that Streamer would read otherwise than it
/// was `read`.
pub fn differences(
    read: &BTreeMap<String, String>,
    by_streamer: &BTreeMap<String, String>,
) -> Vec<String> {
    let show =
        |value: Option<&String>| value.map_or("not set".into(), |value| format!("{value:?}"));
    let differs = |name: String| {
        let (own, other) = (read.get(&name), by_streamer.get(&name));
        // A blank at the end has a warning of its own.
        (own.map(|value| value.trim_end_matches([' ', '\t'])) != other.map(String::as_str)).then(|| {
            format!(
                "{name} is {} as lakekey reads the properties files, but {} as Hudi Streamer does",
                show(own),
                show(other)
            )
        })
    };
    known_names().filter_map(differs).collect()
}
