//! Turns a [`ConfigError`] into a message for the person who wrote the file.

use lakekey_core::text::{nearest, printable};
use serde::Deserialize;
use serde_path_to_error::Segment;

use super::de::ConfigError;
use super::expand::{Node, label};
use super::file::File;

pub(super) fn explain(error: &serde_path_to_error::Error<ConfigError>, root: &Node) -> String {
    let mut path = Vec::new();
    let mut value = Some(root);
    let mut verb = "is";
    for segment in error.path() {
        match (segment, value) {
            (Segment::Map { key }, _) => {
                path.push(key.as_str());
                value = match value {
                    Some(Node::Table(table)) => table.get(key),
                    _ => None,
                };
            }
            (Segment::Seq { index }, Some(Node::List(items))) => {
                value = items.get(*index);
                verb = "holds";
            }
            _ => {}
        }
    }
    let key = label(&path);
    match (error.inner(), value) {
        (ConfigError::UnknownKey(known), _) => {
            let unknown = path.last().copied().unwrap_or_default();
            format!("unknown key {key}; {}", advice(unknown, known))
        }
        // Showing the value is safe: secrets are plain strings, which never cause these errors.
        (
            cause @ (ConfigError::Invalid(_) | ConfigError::UnknownChoice(_)),
            Some(Node::Text(text)),
        ) => {
            let guess = match cause {
                ConfigError::UnknownChoice(choices) => nearest(text, choices.iter().copied()),
                _ => None,
            };
            let guess = guess.map_or(String::new(), |name| format!("; did you mean `{name}`?"));
            format!("{key} {verb} \"{}\": {cause}{guess}", printable(text, 80))
        }
        (ConfigError::Unset(message), _) => message.clone(),
        (ConfigError::NotATable, _) => format!("{0} must be a table: [{0}]", path.join(".")),
        (cause @ ConfigError::SetTwice(name), _) => {
            path.push(name);
            format!("{} {cause}", label(&path))
        }
        (cause, _) => format!("{key} {cause}"),
    }
}

fn advice(unknown: &str, known: &[&str]) -> String {
    let top = keys_of(&[]);
    if let Some(nearest) = nearest(unknown, known.iter().copied()) {
        format!("did you mean `{nearest}`?")
    } else if top.contains(&unknown) {
        "it belongs at the top of the file, before any table".into()
    } else if let Some(table) = top
        .iter()
        .find(|table| keys_of(&[table]).contains(&unknown))
    {
        format!("it belongs under [{table}]")
    } else if unknown.starts_with("hoodie") {
        "Hudi's options belong under [hudi.options]".into()
    } else {
        format!("the keys here are {}", known.join(", "))
    }
}

/// The keys of the table at `path`. serde lists them in its error for an unknown key.
pub(super) fn keys_of(path: &[&str]) -> &'static [&'static str] {
    let table = |inner, key: &&str| Node::Table([((*key).to_owned(), inner)].into());
    let unknown_key = table(Node::Text(String::new()), &"");
    match File::deserialize(path.iter().rfold(unknown_key, table)) {
        Err(ConfigError::UnknownKey(known)) => known,
        _ => &[],
    }
}
