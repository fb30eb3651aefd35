//! The regular expressions in Hudi's options, which are written for `java.util.regex`.

use regex::Regex;

/// Java's shorthand classes are ASCII only, where Rust's are Unicode.
pub(crate) fn compile(source: &str) -> Result<Regex, String> {
    let mut pattern = String::new();
    let mut chars = source.chars();
    while let Some(c) = chars.next() {
        if c != '\\' {
            pattern.push(c);
            continue;
        }
        match chars.next() {
            Some('d') => pattern.push_str("[[:digit:]]"),
            Some('D') => pattern.push_str("[[:^digit:]]"),
            Some('w') => pattern.push_str("[[:word:]]"),
            Some('W') => pattern.push_str("[[:^word:]]"),
            Some('s') => pattern.push_str("[[:space:]]"),
            Some('S') => pattern.push_str("[[:^space:]]"),
            Some('Q') => {
                let (quoted, rest) = chars
                    .as_str()
                    .split_once("\\E")
                    .unwrap_or((chars.as_str(), ""));
                pattern.push_str(&regex::escape(quoted));
                chars = rest.chars();
            }
            // Word boundaries to Rust, but plain characters to Java.
            Some(c @ ('<' | '>')) => pattern.push(c),
            other => pattern.extend([Some('\\'), other].into_iter().flatten()),
        }
    }
    Regex::new(&pattern).map_err(|error| {
        let error = error.to_string();
        let cause = error
            .lines()
            .last()
            .unwrap_or_default()
            .trim_start_matches("error: ");
        format!("lakekey cannot use the regular expression {source:?}: {cause}")
    })
}
