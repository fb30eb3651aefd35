//! Joda-Time's `DateTimeFormat` patterns, in US English: compiled once, then printed or parsed.

mod cursor;
mod field;
mod parse;
mod pattern;
mod print;
#[cfg(test)]
mod tests;

pub use parse::{ParseError, Parsed, Parser};
pub use pattern::Pattern;
