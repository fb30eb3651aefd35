//! The format in which Hudi Streamer reads `--props`. It only looks like `java.util.Properties`.

use crate::hudi::options::lookup::Properties;
use crate::hudi::options::names::known_names;
use crate::java::text;

/// What `\s` matches in Java.
const BLANKS: [char; 4] = [' ', '\t', '\x0B', '\x0C'];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Line {
    Option { name: String, value: String },
    Include(String),
}

/// The options and includes of a file, in order. The format has no escapes and no continuation
/// lines.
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
    // Streamer reads most comments as options, but Hudi ignores their names.
    (!name.is_empty() && !name.starts_with(['#', '!'])).then_some(Line::Option { name, value })
}

/// The line for an option. It fails if Streamer would read anything else back.
pub fn line(name: &str, value: &str) -> Result<String, String> {
    let line = format!("{name}={value}");
    let meant = Line::Option {
        name: name.into(),
        value: value.into(),
    };
    (parse(&line) == [meant]).then_some(line).ok_or_else(|| {
        format!(
            "Hudi Streamer cannot be given {name:?} = {value:?}: its options have no escapes, end \
             at a line break, and have their blanks trimmed and squeezed"
        )
    })
}

/// A warning for each option that affects keys and that lakekey has `read` differently from
/// Streamer.
pub fn differences(read: &Properties, by_streamer: &Properties) -> Vec<String> {
    let show =
        |value: Option<&String>| value.map_or("not set".into(), |value| format!("{value:?}"));
    let differs = |name: String| {
        let own = read.get(&name);
        let other = by_streamer.get(&name);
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
