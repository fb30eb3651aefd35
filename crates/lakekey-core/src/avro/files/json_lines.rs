//! Splits a stream of JSON into records.
//!
//! One object a line is the rule, but people also save a pretty-printed stream or one big array,
//! so a record ends at its closing brace. A broken one ends where the next line opens an object.

use std::io::BufRead;

use super::record::{FileError, FilePosition, Input, JsonSchema, Record, malformed};
use crate::avro::from_json::encode;
use crate::json::{Json, JsonError, Problem};

/// Kafka's usual limit on a message is 1 MB.
const MAX_RECORD_BYTES: usize = 16 << 20;

pub(super) struct JsonLines {
    input: Input,
    /// `None` gives each record's text.
    json: Option<JsonSchema>,
    splitter: Splitter,
    datum: Vec<u8>,
    has_started: bool,
}

impl JsonLines {
    pub(super) fn new(input: Input, json: Option<JsonSchema>) -> Self {
        Self {
            input,
            json,
            splitter: Splitter::default(),
            datum: Vec::new(),
            has_started: false,
        }
    }

    pub(super) fn is_drained(&self) -> bool {
        !self.input.buffer().contains(&b'}')
    }

    pub(super) fn next_record(&mut self) -> Result<Option<Record<'_>>, FileError> {
        if !self.next_text()? {
            return Ok(None);
        }
        let text = &self.splitter.text;
        let line = self.splitter.first_line + 1;
        if !std::mem::replace(&mut self.has_started, true) && !text.starts_with(b"{") {
            let start = String::from_utf8_lossy(&text[..text.len().min(40)]);
            return malformed(format!(
                "this is neither an Avro container file nor JSON Lines: line {line} starts with {start:?}"
            ));
        }
        self.datum.clear();
        let position = FilePosition::Line(line);
        let Some(JsonSchema { schema, wanted }) = &self.json else {
            return Ok(Some(Record {
                position,
                schema: None,
                datum: Ok(text),
            }));
        };
        let result = std::str::from_utf8(text)
            .map_err(|_| "the text is not UTF-8; save the file as UTF-8".to_owned())
            .and_then(|text| Json::parse(text).map_err(|error| describe(&error, line)))
            .and_then(|json| encode(schema, wanted, &json, &mut self.datum));
        let datum = result.map(|()| self.datum.as_slice());
        Ok(Some(Record {
            position,
            schema: Some(schema),
            datum,
        }))
    }

    fn next_text(&mut self) -> Result<bool, FileError> {
        self.splitter.text.clear();
        self.splitter.state = SplitterState::Between;
        loop {
            let buffer = self.input.fill_buf()?;
            if buffer.is_empty() {
                return Ok(!self.splitter.text.is_empty());
            }
            let end = self.splitter.feed(buffer);
            let used = end.unwrap_or(buffer.len());
            self.input.consume(used);
            if self.splitter.text.len() > MAX_RECORD_BYTES {
                let line = self.splitter.first_line + 1;
                return malformed(format!(
                    "the record at line {line} is over {} MiB",
                    MAX_RECORD_BYTES >> 20
                ));
            }
            if end.is_some() {
                return Ok(true);
            }
        }
    }
}

fn describe(error: &JsonError, first_line: u64) -> String {
    let problem = error.problem;
    let column = error.column;
    match error.line as u64 {
        _ if problem == Problem::Unfinished => format!("not valid JSON: {problem}"),
        1 => format!("not valid JSON: {problem} at column {column}"),
        line => format!(
            "not valid JSON: {problem} at line {}, column {column}",
            first_line + line - 1
        ),
    }
}

#[derive(Default)]
struct Splitter {
    text: Vec<u8>,
    state: SplitterState,
    depth: usize,
    previous: u8,
    /// The current line and the line where the record starts, counted from 0.
    line: u64,
    first_line: u64,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum SplitterState {
    #[default]
    Between,
    Comment,
    /// A line that opens no object. It is returned as a record, so that it gets an error.
    Stray,
    Object,
    String,
    Escape,
}

impl Splitter {
    /// Consumes bytes up to the end of a record. Returns how many, or `None` if it needs more.
    fn feed(&mut self, bytes: &[u8]) -> Option<usize> {
        for (at, &byte) in bytes.iter().enumerate() {
            let breaks_line = matches!(byte, b'\n' | b'\r');
            match (self.state, byte) {
                (SplitterState::Stray | SplitterState::String | SplitterState::Escape, _)
                    if breaks_line =>
                {
                    return Some(at);
                }
                (SplitterState::Object, b'{') if matches!(self.previous, b'\n' | b'\r') => {
                    return Some(at);
                }
                (SplitterState::Object, b'{') => self.depth += 1,
                (SplitterState::Object, b'}') => self.depth -= 1,
                (SplitterState::Object, b'"') | (SplitterState::Escape, _) => {
                    self.state = SplitterState::String
                }
                (SplitterState::String, b'"') => self.state = SplitterState::Object,
                (SplitterState::String, b'\\') => self.state = SplitterState::Escape,
                (SplitterState::Comment, _) if breaks_line => self.state = SplitterState::Between,
                (SplitterState::Between, b'#' | b'/') => self.state = SplitterState::Comment,
                (SplitterState::Between, _) if !is_filler(byte) => {
                    self.state = if byte == b'{' {
                        SplitterState::Object
                    } else {
                        SplitterState::Stray
                    };
                    self.depth = 1;
                    self.first_line = self.line;
                }
                _ => {}
            }
            if breaks_line && (self.previous, byte) != (b'\r', b'\n') {
                self.line += 1;
            }
            self.previous = byte;
            if !matches!(self.state, SplitterState::Between | SplitterState::Comment) {
                self.text.push(byte);
                if self.depth == 0 {
                    return Some(at + 1);
                }
            }
        }
        None
    }
}

/// Whether a byte may stand between records: white space, an array's punctuation, the separator of
/// JSON text sequences, DOS's end-of-file mark, or U+FEFF where `cat` has joined two files.
fn is_filler(byte: u8) -> bool {
    byte.is_ascii_whitespace()
        || matches!(byte, b',' | b'[' | b']' | 0xef | 0xbb | 0xbf | 0x1e | 0x1a)
}
