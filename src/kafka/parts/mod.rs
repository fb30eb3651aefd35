//! A dead letter that its topic cannot take as one record.
//!
//! The encoded letter is cut into parts, which are written to one partition in order. A last
//! record, the head, stands for the letter. Readers of the dead-letter topic get the reassembled
//! letter in place of the head. These records stay in users' topics, so their format must never
//! change.

mod headers;
mod reading;
mod writing;

pub(super) use reading::{is_head, restore};
pub(super) use writing::LetterInParts;
