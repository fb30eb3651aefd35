//! A properties file with comments.

use std::fmt::Write;

use lakekey_core::text::printable;

#[derive(Default)]
pub(super) struct Sheet(Vec<Line>);

enum Line {
    Comment(String),
    Option(String, String),
}

impl Sheet {
    /// Starts a paragraph.
    pub(super) fn comment(&mut self, text: &str) {
        self.0.push(Line::Comment(text.into()));
    }

    /// An option with no value is left out.
    pub(super) fn set<'a>(&mut self, name: &str, value: impl Into<Option<&'a str>>) {
        let line = |value: &str| Line::Option(name.into(), value.into());
        self.0.extend(value.into().map(line));
    }

    /// For `java.util.Properties`, in any encoding.
    pub(super) fn escaped(&self) -> String {
        self.render(escape)
    }

    /// For Hudi Streamer, which knows no escapes.
    pub(super) fn verbatim(&self) -> String {
        self.render(str::to_owned)
    }

    fn render(&self, spell: fn(&str) -> String) -> String {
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
                    let _ = writeln!(text, "{name}={}", spell(value));
                }
            }
        }
        text
    }
}

fn escape(value: &str) -> String {
    let mut text = String::new();
    for unit in value.encode_utf16() {
        match u8::try_from(unit) {
            Ok(b'\\') => text += "\\\\",
            Ok(b' ') if text.is_empty() => text += "\\ ",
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
    fn java_reads_back_every_value() {
        for value in [
            "",
            " a ",
            r"^\d{4},8",
            "yyyy'年'MM",
            "a=b:c#d",
            "😀\n\t",
            "x\\",
        ] {
            let mut sheet = Sheet::default();
            sheet.comment("one\ntwo");
            sheet.set("name", value);
            assert!(sheet.escaped().is_ascii());
            let expected = [("name".to_owned(), value.to_owned())];
            assert_eq!(properties::parse(&sheet.escaped()).unwrap(), expected);
        }
    }
}
