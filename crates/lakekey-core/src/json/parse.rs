//! Parses JSON as leniently as the files and schemas of Avro's users require.
//!
//! Java's schema parser allows comments and unpaired surrogates, exporters write `NaN` bare and
//! leave tabs unescaped, schemas can nest past 128 levels, and a decimal key needs its digits as
//! they were written. serde_json allows none of that, and jsonc-parser refuses the surrogates and
//! the tabs.

use std::borrow::Cow;

use super::value::Json;

/// A nullable nested record takes four levels, so a schema can nest a hundred of them.
pub(crate) const MAX_JSON_DEPTH: usize = 400;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{problem} at line {line}, column {column}")]
pub struct JsonError {
    pub(crate) problem: Problem,
    pub(crate) line: usize,
    pub(crate) column: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Problem {
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("the JSON ends too soon")]
    Unfinished,
    #[error("more text follows the JSON value")]
    Trailing,
    #[error("the JSON is nested more than {MAX_JSON_DEPTH} levels deep")]
    TooDeep,
}

impl<'a> Json<'a> {
    pub fn parse(text: &'a str) -> Result<Self, JsonError> {
        let mut parser = Parser { text, at: 0 };
        parser.document().map_err(|problem| {
            let before = &text[..parser.at];
            let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
            JsonError {
                problem,
                line: before.matches('\n').count() + 1,
                column: before[line_start..].chars().count() + 1,
            }
        })
    }
}

struct Parser<'a> {
    text: &'a str,
    /// Always on a character boundary.
    at: usize,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        if found {
            self.at += token.len();
        }
        found
    }

    fn expected(&self, what: &'static str) -> Problem {
        if self.rest().is_empty() {
            Problem::Unfinished
        } else {
            Problem::Expected(what)
        }
    }

    fn skip_whitespace(&mut self) -> Result<(), Problem> {
        loop {
            self.at = self.text.len() - self.rest().trim_ascii_start().len();
            if self.eat("//") {
                self.at += self.rest().find(['\n', '\r']).unwrap_or(self.rest().len());
            } else if self.eat("/*") {
                self.at += self.rest().find("*/").ok_or(Problem::Unfinished)? + 2;
            } else {
                return Ok(());
            }
        }
    }

    fn document(&mut self) -> Result<Json<'a>, Problem> {
        let value = self.value(0)?;
        if self.rest().is_empty() {
            Ok(value)
        } else {
            Err(Problem::Trailing)
        }
    }

    /// Reads a value and the white space around it.
    fn value(&mut self, depth: usize) -> Result<Json<'a>, Problem> {
        if depth > MAX_JSON_DEPTH {
            return Err(Problem::TooDeep);
        }
        self.skip_whitespace()?;
        let value = if self.eat("\"") {
            Json::String(self.string()?)
        } else if self.eat("{") {
            self.object(depth)?
        } else if self.eat("[") {
            self.array(depth)?
        } else if self.eat("null") {
            Json::Null
        } else if self.eat("true") {
            Json::Boolean(true)
        } else if self.eat("false") {
            Json::Boolean(false)
        } else {
            self.number()?
        };
        self.skip_whitespace()?;
        Ok(value)
    }

    fn array(&mut self, depth: usize) -> Result<Json<'a>, Problem> {
        let mut items = Vec::new();
        self.skip_whitespace()?;
        while !self.eat("]") {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.expected("',' or ']'"));
            }
            items.push(self.value(depth + 1)?);
        }
        Ok(Json::Array(items))
    }

    fn object(&mut self, depth: usize) -> Result<Json<'a>, Problem> {
        let mut members = Vec::new();
        self.skip_whitespace()?;
        while !self.eat("}") {
            if !members.is_empty() && !self.eat(",") {
                return Err(self.expected("',' or '}'"));
            }
            self.skip_whitespace()?;
            if !self.eat("\"") {
                return Err(self.expected("a name in double quotes"));
            }
            let name = self.string()?;
            self.skip_whitespace()?;
            if !self.eat(":") {
                return Err(self.expected("':'"));
            }
            members.push((name, self.value(depth + 1)?));
        }
        Ok(Json::Object(members))
    }

    fn number(&mut self) -> Result<Json<'a>, Problem> {
        let start = self.at;
        self.eat("-");
        if !self.eat("NaN") && !self.eat("Infinity") {
            if !self.eat("0") {
                self.digits("a JSON value")?;
            }
            if self.eat(".") {
                self.digits("a digit")?;
            }
            if self.eat("e") || self.eat("E") {
                let _ = self.eat("+") || self.eat("-");
                self.digits("a digit")?;
            }
        }
        Ok(Json::Number(Cow::Borrowed(&self.text[start..self.at])))
    }

    fn digits(&mut self, otherwise: &'static str) -> Result<(), Problem> {
        let count = self.rest().bytes().take_while(u8::is_ascii_digit).count();
        self.at += count;
        if count == 0 {
            Err(self.expected(otherwise))
        } else {
            Ok(())
        }
    }

    /// The rest of a string whose opening quote has been read.
    fn string(&mut self) -> Result<Cow<'a, str>, Problem> {
        let mut text = Cow::Borrowed(self.plain_run()?);
        while !self.eat("\"") {
            let text = text.to_mut();
            text.push(self.escape()?);
            text.push_str(self.plain_run()?);
        }
        Ok(text)
    }

    fn plain_run(&mut self) -> Result<&'a str, Problem> {
        let rest = self.rest();
        let length = rest.bytes().position(|byte| matches!(byte, b'"' | b'\\'));
        self.at += length.unwrap_or(rest.len());
        Ok(&rest[..length.ok_or(Problem::Unfinished)?])
    }

    fn escape(&mut self) -> Result<char, Problem> {
        if let Some(unit) = self.code_unit() {
            let after_first = self.at;
            if let Some(second) = self.code_unit()
                && let Some(Ok(pair @ '\u{10000}'..)) = char::decode_utf16([unit, second]).next()
            {
                return Ok(pair);
            }
            self.at = after_first;
            // Java turns an unpaired surrogate into '?' when it writes UTF-8.
            return Ok(char::from_u32(unit.into()).unwrap_or('?'));
        }
        let character = match self.rest().as_bytes().get(1) {
            Some(&byte @ (b'"' | b'\\' | b'/')) => char::from(byte),
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            _ => return Err(Problem::Expected("an escape such as \\\\, \\n or \\u00e9")),
        };
        self.at += 2;
        Ok(character)
    }

    fn code_unit(&mut self) -> Option<u16> {
        let hex = self.rest().strip_prefix("\\u")?.get(..4)?;
        let unit = hex
            .chars()
            .try_fold(0, |unit, digit| Some(unit * 16 + digit.to_digit(16)?))?;
        self.at += 6;
        Some(unit as u16)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_read_as_serde_json_reads_them() {
        for text in [
            r#""""#,
            r#""é\u00e9\n\/\\\"""#,
            r#""\ud83d\ude00\u0041\u0042 \b\f\r\t""#,
        ] {
            let expected: String = serde_json::from_str(text).unwrap();
            assert_eq!(Json::parse(text).unwrap().as_str(), Some(&*expected));
        }
        assert_eq!(
            Json::parse(r#""\ud83d\u0041""#).unwrap().as_str(),
            Some("?A")
        );
    }

    #[test]
    fn a_string_may_hold_an_unescaped_tab_or_line_break() {
        assert_eq!(Json::parse("\"a\t\n\"").unwrap().as_str(), Some("a\t\n"));
    }

    #[test]
    fn numbers_keep_their_digits() {
        for text in [
            "0",
            "-1.2300",
            "123456789012345678901234567890",
            "1E+400",
            "NaN",
            "-Infinity",
        ] {
            assert_eq!(Json::parse(text), Ok(Json::Number(text.into())));
        }
    }

    #[test]
    fn comments_count_as_whitespace() {
        let commented = Json::parse("/* a */ { // b\n \"k\" /**/ : [ /* c */ ] } // d");
        assert_eq!(commented.unwrap(), Json::parse(r#"{"k":[]}"#).unwrap());
    }

    #[test]
    fn broken_json_is_refused_with_its_position() {
        for text in [
            "",
            "[1,]",
            "{\"a\":1,}",
            "[1 2]",
            "01",
            "1.",
            "'a'",
            "\"\\é\"",
            "\"a",
            "/*",
            "{a:1}",
        ] {
            assert!(Json::parse(text).is_err(), "{text}");
        }
        let error = Json::parse("{\n \"é\" 1}").unwrap_err();
        assert_eq!(error.to_string(), "expected ':' at line 2, column 6");
        assert_eq!(
            Json::parse(&"[".repeat(100_000)).unwrap_err().problem,
            Problem::TooDeep
        );
    }
}
