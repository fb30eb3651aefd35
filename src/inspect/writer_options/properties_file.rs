//! A properties file with comments.

use std::convert::Infallible;
use std::fmt::Write;

use lakekey_core::hudi::streamer_file;
use lakekey_core::text::printable;

#[derive(Default)]
pub(super) struct PropertiesFile(Vec<Line>);

enum Line {
    Comment(String),
    Option(String, String),
}

impl PropertiesFile {
    /// Starts a paragraph.
    pub(super) fn comment(&mut self, text: &str) {
        self.0.push(Line::Comment(text.into()));
    }

    /// An option with no value is left out.
    pub(super) fn set<'a>(&mut self, name: &str, value: impl Into<Option<&'a str>>) {
        let line = |value: &str| Line::Option(name.into(), value.into());
        self.0.extend(value.into().map(line));
    }

    /// Renders ASCII with escapes, which `java.util.Properties` reads right in any encoding.
    pub(super) fn escaped(&self) -> String {
        let line = |name: &str, value: &str| {
            Ok::<_, Infallible>(format!("{}={}", escape(name, b" =:#!"), escape(value, b"")))
        };
        let Ok(text) = self.render(line);
        text
    }

    /// Renders for Hudi Streamer, which reads no escapes. Fails for an option that would need one.
    pub(super) fn verbatim(&self) -> Result<String, String> {
        self.render(streamer_file::line)
    }

    fn render<E>(&self, spell: fn(&str, &str) -> Result<String, E>) -> Result<String, E> {
        let mut text = String::new();
        for line in &self.0 {
            match line {
                Line::Comment(comment) => {
                    text += if text.is_empty() { "" } else { "\n" };
                    for line in comment.lines() {
                        let _ = writeln!(text, "# {}", printable(line, 1000));
                    }
                }
                Line::Option(name, value) => {
                    let _ = writeln!(text, "{}", spell(name, value)?);
                }
            }
        }
        Ok(text)
    }
}

/// `special` lists the characters to escape besides those that always need it.
fn escape(value: &str, special: &[u8]) -> String {
    let mut text = String::new();
    for unit in value.encode_utf16() {
        match u8::try_from(unit) {
            Ok(b'\\') => text += "\\\\",
            Ok(b' ') if text.is_empty() => text += "\\ ",
            Ok(byte) if special.contains(&byte) => text.extend(['\\', byte.into()]),
            Ok(byte @ b' '..=b'~') => text.push(byte.into()),
            _ => text += &format!("\\u{unit:04x}"),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use lakekey_core::java::properties;

    use super::*;

    #[test]
    fn java_reads_back_every_name_and_value() {
        for value in [
            "",
            " a ",
            r"^\d{4},8",
            "yyyy'年'MM",
            "a=b:c#d",
            "#a b",
            "😀\n\t",
            "x\\",
        ] {
            let mut file = PropertiesFile::default();
            file.comment("one\ntwo");
            let name = format!("{value}.name");
            file.set(&name, value);
            assert!(file.escaped().is_ascii());
            let expected = [(name, value.to_owned())];
            assert_eq!(properties::parse(&file.escaped()).unwrap(), expected);
        }
    }
}
