//! From TOML text to a tree of strings, with `${VAR}` and `${VAR:-default}` expanded.

use std::collections::BTreeMap;

use lakekey_core::text::printable;
use toml::Value;

use crate::telemetry::logging;

/// Looks up an environment variable.
pub(super) type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

pub(super) fn process_environment(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

/// A part of the file. Every scalar is text, so a variable can stand for a number or a date.
#[derive(Clone, PartialEq, serde::Serialize)]
#[serde(untagged)]
pub(super) enum Node {
    Text(String),
    /// A value that names an unset variable. Holds the error message.
    Unset(String),
    List(Vec<Node>),
    Table(BTreeMap<String, Node>),
}

impl Node {
    pub(super) fn get(&self, key: &str) -> Option<&Self> {
        match self {
            Self::Table(table) => table.get(key),
            _ => None,
        }
    }
}

/// Parses and expands a file's text.
pub(super) fn tree(text: &str, environment: Environment<'_>) -> Result<Node, String> {
    let table = text.parse().map_err(|error| syntax_error(text, &error))?;
    node(&Value::Table(table), &[], environment)
}

/// How messages name the key at `path`.
pub(super) fn label(path: &[&str]) -> String {
    let joined = |keys: &[&str]| printable(&keys.join("."), 200);
    match path {
        [table, keys @ ..] if !keys.is_empty() && *table != "kafka" => {
            format!("`{}` in [{}]", joined(keys), joined(&[table]))
        }
        _ => format!("`{}`", joined(path)),
    }
}

/// Gives only the line's number, since the parser's own message quotes the line, which may hold a
/// password.
fn syntax_error(text: &str, error: &toml::de::Error) -> String {
    let before = text.bytes().take(error.span().map_or(0, |span| span.start));
    let line = before.filter(|byte| *byte == b'\n').count() + 1;
    // This message is serde's, and quotes the digits.
    let cause = if error.message().starts_with("invalid type") {
        "the number is too large; put it in quotes"
    } else {
        error.message()
    };
    format!("line {line} is not valid TOML: {cause}")
}

fn node(value: &Value, path: &[&str], environment: Environment<'_>) -> Result<Node, String> {
    Ok(match value {
        Value::String(text) => match expand(text, environment) {
            Ok(text) => {
                logging::note_value(&text);
                Node::Text(text)
            }
            Err(ExpandError::Unset(name)) => Node::Unset(unset_message(path, text, name)),
            Err(ExpandError::Malformed) => {
                let expected = "expected ${NAME} or ${NAME:-default}";
                return Err(format!("{}: {expected}; {ESCAPE}", label(path)));
            }
        },
        Value::Integer(number) => Node::Text(number.to_string()),
        Value::Float(number) => Node::Text(format!("{number:?}")),
        Value::Boolean(flag) => Node::Text(flag.to_string()),
        Value::Datetime(time) => Node::Text(time.to_string()),
        Value::Array(items) => {
            let items = items.iter().map(|item| node(item, path, environment));
            Node::List(items.collect::<Result<_, _>>()?)
        }
        Value::Table(table) => {
            let entries = table.iter().map(|(key, value)| {
                logging::note_value(key);
                let path = [path, &[key]].concat();
                Ok((key.clone(), node(value, &path, environment)?))
            });
            Node::Table(entries.collect::<Result<_, String>>()?)
        }
    })
}

const ESCAPE: &str = "write $${ for a literal ${";

/// Withholds the variable's name in a secret, where `${...}` may be a piece of the password itself.
fn unset_message(path: &[&str], text: &str, variable: &str) -> String {
    let label = label(path);
    if may_be_secret(path, text, variable) {
        format!(
            "{label}: an environment variable that it names is not set (the name is withheld, \
             since the value may be secret); set it, or {ESCAPE}"
        )
    } else {
        format!("{label}: the environment variable {variable} is not set")
    }
}

fn may_be_secret(path: &[&str], text: &str, variable: &str) -> bool {
    const SECRET_WORDS: &str =
        "pass secret token credential jaas key.pem oauthbearer.config user.info";
    let key = path.join(".").to_lowercase();
    // Properties have no fixed names, so any of them may hold a secret, and so may a URL.
    let is_free_form = matches!(
        path,
        ["kafka", ..] | [_, "kafka" | "options", ..] | ["registry", "url" | "username"]
    );
    let is_only_a_reference = text == format!("${{{variable}}}");
    SECRET_WORDS.split(' ').any(|word| key.contains(word))
        || is_free_form && !is_only_a_reference && !key.ends_with("bootstrap.servers")
}

#[derive(Debug, PartialEq, Eq)]
enum ExpandError<'a> {
    Unset(&'a str),
    Malformed,
}

/// Expands each reference once. As in a shell, the default also stands in for an empty variable.
fn expand<'a>(text: &'a str, environment: Environment<'_>) -> Result<String, ExpandError<'a>> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${") {
        expanded += before;
        if before.ends_with('$') {
            expanded.push('{');
            rest = after;
            continue;
        }
        let (reference, after) = after.split_once('}').ok_or(ExpandError::Malformed)?;
        let (name, default) = reference
            .split_once(":-")
            .map_or((reference, None), |(n, d)| (n, Some(d)));
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return Err(ExpandError::Malformed);
        }
        match (environment(name), default) {
            (Some(value), None) => expanded += &value,
            (Some(value), _) if !value.is_empty() => expanded += &value,
            (_, Some(default)) => expanded += default,
            (None, None) => return Err(ExpandError::Unset(name)),
        }
        rest = after;
    }
    Ok(expanded + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expanded(text: &str) -> Result<String, ExpandError<'_>> {
        expand(text, &|name| match name {
            "A" => Some("${B}".into()),
            "EMPTY" => Some(String::new()),
            _ => None,
        })
    }

    #[test]
    fn expands_once_and_falls_back_on_defaults() {
        assert_eq!(
            expanded("<${A}|${B:-x:1}|${EMPTY:-y}|${EMPTY}>").unwrap(),
            "<${B}|x:1|y|>"
        );
        assert_eq!(expanded("pa$$word $${A}").unwrap(), "pa$$word ${A}");
    }

    #[test]
    fn names_an_unset_variable_and_refuses_a_broken_reference() {
        assert_eq!(expanded("${B}"), Err(ExpandError::Unset("B")));
        assert_eq!(expanded("${A"), Err(ExpandError::Malformed));
        assert_eq!(expanded("${p@ss}"), Err(ExpandError::Malformed));
    }
}
