//! The keys of the state topic, and the markers that vouch for a partition's state.

use lakekey_core::enrich::STATE_FORMAT;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::kafka::{Partition, TopicId};

/// The state of one input partition in one generation.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Scope {
    pub generation: u32,
    pub input: Partition,
}

impl Scope {
    /// The Kafka key of its marker. That of a key's state goes on with `/` and the record key.
    pub(crate) fn name(&self) -> String {
        let Partition { topic, number } = &self.input;
        format!("{}/{topic}/{number}", self.generation)
    }
}

/// A Kafka key of the state topic, taken apart.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct StateKey<'a> {
    /// A [`Scope::name`].
    pub scope: &'a [u8],
    /// `None` for a marker.
    pub record_key: Option<&'a [u8]>,
}

impl<'a> StateKey<'a> {
    #[inline]
    pub(crate) fn parse(key: &'a [u8]) -> Self {
        let mut slashes = key.iter().enumerate().filter(|(_, byte)| **byte == b'/');
        let end = slashes.nth(2).map_or(key.len(), |(index, _)| index);
        Self {
            scope: &key[..end],
            record_key: key.get(end + 1..),
        }
    }

    /// The generation and the partition's number, if the key is of the input `topic`.
    pub(crate) fn place_in(&self, topic: &str) -> Option<(u32, i32)> {
        let (generation, rest) = str::from_utf8(self.scope).ok()?.split_once('/')?;
        let number = rest.strip_prefix(topic)?.strip_prefix('/')?;
        Some((generation.parse().ok()?, number.parse().ok()?))
    }
}

/// Follows each batch of a partition's states.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Marker {
    /// Rises with each batch. The group's offset names the marker that it relies on.
    pub sequence: u64,
    /// The state has every event of the input from this offset on.
    pub since: i64,
    /// It has every event before this offset.
    pub until: i64,
    /// False while records that were delivered without tracking are being read again.
    pub is_caught_up: bool,
    /// Whether the table may have rows that no event since `since` accounts for.
    pub needs_seed: bool,
    /// The input topic's partition count.
    pub partitions: u32,
    /// The state topic's id and log start. If either has changed, earlier records are gone.
    pub topic_id: Option<TopicId>,
    pub log_start: i64,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u8,
    #[serde(flatten)]
    rest: T,
}

impl Marker {
    pub(crate) fn encode(&self) -> Vec<u8> {
        let versioned = Versioned {
            format: STATE_FORMAT,
            rest: self,
        };
        serde_json::to_vec(&versioned).expect("numbers and text always serialise")
    }

    pub(crate) fn decode(value: &[u8]) -> Result<Self, Error> {
        let versioned = serde_json::from_slice::<Versioned<serde_json::Value>>(value);
        let Versioned { format, rest } = versioned.map_err(|_| foreign_record(None))?;
        let marker = serde_json::from_value(rest).ok();
        marker
            .filter(|_| format == STATE_FORMAT)
            .ok_or_else(|| foreign_record(Some(format)))
    }
}

/// The error for a record that has one of lakekey's keys, and a value that this release cannot read.
pub(super) fn foreign_record(format: Option<u8>) -> Error {
    Error::Failed(match format {
        Some(format) if format > STATE_FORMAT => format!(
            "the state topic has a record of format {format}, and this release reads up to \
             {STATE_FORMAT}; upgrade lakekey"
        ),
        _ => {
            "the state topic has a record that lakekey did not write; name another [tracking] topic"
                .into()
        }
    })
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use lakekey_core::enrich::KeyState;

    use super::*;

    #[test]
    fn the_first_format_opens() {
        let lines = include_str!("../../tests/fixtures/state-topic-1.jsonl").lines();
        let mut found = Vec::new();
        for line in lines {
            let record: serde_json::Value = serde_json::from_str(line).unwrap();
            let key = StateKey::parse(record["key"].as_str().unwrap().as_bytes());
            assert_eq!(key.place_in("orders"), Some((0, 2)));
            let value = BASE64_STANDARD.decode(record["value"].as_str().unwrap());
            let value = value.unwrap();
            let Some(record_key) = key.record_key else {
                let marker = Marker::decode(&value).unwrap();
                assert_eq!(marker.encode(), value);
                found.push(format!("marker {} until {}", marker.sequence, marker.until));
                continue;
            };
            let state = KeyState::decode(&value).unwrap();
            let mut again = Vec::new();
            state.encode(&mut again);
            assert_eq!(again, value);
            found.push(format!(
                "{} at {} in {:?}, deleted {:?}",
                String::from_utf8_lossy(record_key),
                state.offset,
                Vec::from_iter(state.paths()),
                state.deleted_at_ms()
            ));
        }
        let expected = [
            r#"a/1 at 7 in ["DE"], deleted None"#,
            "b at 8 in [], deleted Some(1772323200000)",
            "marker 3 until 9",
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_newer_marker_is_refused() {
        let error = Marker::decode(br#"{"format": 2, "until": "later"}"#).unwrap_err();
        assert!(error.to_string().contains("format 2"), "{error}");
    }
}
