//! Finds the dead letters that a replay must skip, because a newer event for the same row was
//! delivered.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::fmt;

use super::message::Message;
use super::rules::Rules;
use crate::table::merge::{MergeRule, Version};
use crate::table::{Keys, Origin};

/// An [`Origin`] that owns its topic.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LogPosition {
    pub topic: String,
    pub partition: i32,
    pub offset: i64,
}

impl From<Origin<'_>> for LogPosition {
    fn from(origin: Origin<'_>) -> Self {
        Self {
            topic: origin.topic.into(),
            partition: origin.partition,
            offset: origin.offset,
        }
    }
}

impl fmt::Display for LogPosition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}@{}", self.topic, self.partition, self.offset)
    }
}

/// A record's position and the checksum of its value. The checksum tells it apart from a record at
/// the same offset of a topic that was deleted and recreated.
pub type Identity = (LogPosition, u32);

pub fn identity(message: &Message<'_>) -> Identity {
    (
        message.origin.into(),
        crc32fast::hash(message.value.unwrap_or_default()),
    )
}

/// One version of a row, and where it was read.
#[derive(Debug, Clone)]
pub struct Event {
    pub identity: Identity,
    /// The Kafka timestamp in the input topic. It orders events from different partitions.
    pub timestamp_ms: Option<i64>,
    pub version: Version,
    /// The record key and the partition path. A tombstone may have neither.
    pub row: Option<(String, String)>,
    pub kafka_key: Option<Vec<u8>>,
    pub kind: EventKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EventKind {
    Upsert,
    Delete,
    /// A tombstone applies to every row that has its Kafka key.
    Tombstone,
}

impl Event {
    pub fn new(message: &Message<'_>, keys: Option<&Keys>, is_delete: bool) -> Self {
        Self {
            identity: identity(message),
            timestamp_ms: message.timestamp_ms,
            version: Version::default(),
            row: keys.map(|keys| (keys.record_key.clone(), keys.partition_path.clone())),
            kafka_key: message.key.map(Vec::from),
            kind: match (message.value, is_delete) {
                (None, _) => EventKind::Tombstone,
                (_, true) => EventKind::Delete,
                (_, false) => EventKind::Upsert,
            },
        }
    }

    fn position(&self) -> &LogPosition {
        &self.identity.0
    }
}

struct DeadLetter {
    event: Event,
    winner: Option<LogPosition>,
    /// Whether the input topic still holds the original record, so that offsets can be compared.
    is_in_input: bool,
    /// An input event that wins if the original record has expired, since whatever remains in the
    /// input is then newer.
    winner_if_expired: Option<LogPosition>,
    /// The latest event from another partition that ties on ordering values, with its Kafka
    /// timestamp. It wins unless it is older than the letter.
    latest_tie: Option<(Option<i64>, LogPosition)>,
}

/// Holds the dead letters that a replay would deliver, and compares them with other events for the
/// same rows.
pub struct SupersededFilter {
    rule: MergeRule,
    is_global: bool,
    letters: Vec<DeadLetter>,
    /// Indexes into `letters`.
    by_record_key: HashMap<String, Vec<usize>>,
    by_kafka_key: HashMap<Vec<u8>, Vec<usize>>,
    has_tombstones: bool,
}

impl SupersededFilter {
    /// `None` for a table that only appends, where no letter is superseded.
    pub fn new(rules: &Rules) -> Option<Self> {
        let table = rules.table();
        let rule = table.merge().rule;
        if rule == MergeRule::Append {
            return None;
        }
        Some(Self {
            rule,
            is_global: table.is_global(),
            letters: Vec::new(),
            by_record_key: HashMap::new(),
            by_kafka_key: HashMap::new(),
            has_tombstones: false,
        })
    }

    /// Takes a key to name one row in the whole table, as tracking makes it.
    pub fn across_paths(self) -> Self {
        Self {
            is_global: true,
            ..self
        }
    }

    /// Adds a dead letter. Letters must be added in the order in which they will be delivered.
    pub fn add_letter(&mut self, event: Event) {
        // Compare only with the row's last letter that is not superseded. Comparing with every
        // earlier one would take quadratic time for a row that changes often.
        let previous = self
            .letters_for_row(&event)
            .rev()
            .map(|index| &self.letters[index])
            .find(|earlier| earlier.winner.is_none())
            .map(|earlier| earlier.event.clone());
        let index = self.letters.len();
        if let Some((key, _)) = &event.row {
            self.by_record_key
                .entry(key.clone())
                .or_default()
                .push(index);
        }
        if let Some(key) = &event.kafka_key {
            self.by_kafka_key
                .entry(key.clone())
                .or_default()
                .push(index);
        }
        self.has_tombstones |= event.kind == EventKind::Tombstone;
        let mut letter = DeadLetter {
            event,
            winner: None,
            is_in_input: false,
            winner_if_expired: None,
            latest_tie: None,
        };
        if let Some(previous) = previous {
            letter.compare_with(&previous, self.rule);
        }
        self.letters.push(letter);
    }

    /// Whether a record with these keys could supersede any letter.
    pub fn concerns(&self, message: &Message<'_>, keys: Option<&Keys>) -> bool {
        let by_kafka_key = message
            .key
            .filter(|_| self.has_tombstones || message.value.is_none());
        keys.is_some_and(|keys| self.by_record_key.contains_key(&keys.record_key))
            || by_kafka_key.is_some_and(|key| self.by_kafka_key.contains_key(key))
    }

    /// Compares an input record with the letters for its row. It may be the original of one of
    /// them.
    pub fn compare_input(&mut self, event: &Event, is_delivered: bool) {
        for index in Vec::from_iter(self.letters_for_row(event)) {
            let letter = &mut self.letters[index];
            if letter.event.identity == event.identity {
                letter.event.timestamp_ms = event.timestamp_ms;
                letter.is_in_input = true;
            } else if letter.can_be_superseded_by(event, is_delivered) {
                letter.compare_with(event, self.rule);
                if letter.loses_or_ties(event, self.rule) {
                    letter.winner_if_expired = Some(event.position().clone());
                }
            }
        }
    }

    /// The letters that are not superseded so far, and whose original records have left the input.
    pub fn expired_letters(&self) -> impl Iterator<Item = &Identity> {
        self.letters
            .iter()
            .filter(|letter| !letter.is_in_input && letter.superseded_by().is_none())
            .map(|letter| &letter.event.identity)
    }

    /// Compares an output record with the letters for which `is_gone` says that later input has
    /// expired. On a tie the output record wins, since its age is unknown.
    pub fn compare_output(&mut self, event: &Event, is_gone: impl Fn(&Identity) -> bool) {
        for index in Vec::from_iter(self.letters_for_row(event)) {
            let letter = &mut self.letters[index];
            if is_gone(&letter.event.identity)
                && letter.can_be_superseded_by(event, true)
                && letter.loses_or_ties(event, self.rule)
            {
                letter.winner = Some(event.position().clone());
            }
        }
    }

    /// The indexes of the letters for the same row as `event`.
    fn letters_for_row<'a>(&'a self, event: &'a Event) -> impl DoubleEndedIterator<Item = usize> {
        let is_tombstone = event.kind == EventKind::Tombstone;
        let by_row = event.row.iter().flat_map(move |(key, path)| {
            let with_key = self.by_record_key.get(key).into_iter().flatten();
            with_key.filter(move |index| {
                let row = self.letters[**index].event.row.as_ref();
                self.is_global || row.is_some_and(|(_, other)| other == path)
            })
        });
        let kafka_key = event
            .kafka_key
            .as_ref()
            .filter(|_| is_tombstone || self.has_tombstones);
        let by_key = kafka_key.and_then(|key| self.by_kafka_key.get(key));
        let by_key = by_key.into_iter().flatten().filter(move |index| {
            is_tombstone || self.letters[**index].event.kind == EventKind::Tombstone
        });
        by_row.chain(by_key).copied()
    }

    /// Maps the origin of each superseded letter to the position of an event that supersedes it.
    pub fn finish(self) -> HashMap<LogPosition, LogPosition> {
        let mut superseded = HashMap::new();
        for letter in &self.letters {
            if let Some(winner) = letter.superseded_by() {
                superseded.insert(letter.event.position().clone(), winner.clone());
            }
        }
        superseded
    }
}

impl DeadLetter {
    /// Whether `other` may supersede this letter. A tombstone shows that the source deleted the
    /// row, even if it was not delivered. So it supersedes any upsert, but never the delete that it
    /// follows.
    fn can_be_superseded_by(&self, other: &Event, is_delivered: bool) -> bool {
        match other.kind {
            EventKind::Tombstone => self.event.kind == EventKind::Upsert,
            EventKind::Upsert | EventKind::Delete => is_delivered,
        }
    }

    fn loses_or_ties(&self, other: &Event, rule: MergeRule) -> bool {
        rule.compare(&other.version, &self.event.version).is_ge()
    }

    /// Notes `other` as the winner, or as a tie that Kafka timestamps must break.
    fn compare_with(&mut self, other: &Event, rule: MergeRule) {
        let own = self.event.position();
        let position = other.position();
        let wins = match rule.compare(&other.version, &self.event.version) {
            Ordering::Equal
                if (&own.topic, own.partition) == (&position.topic, position.partition) =>
            {
                position.offset > own.offset
            }
            Ordering::Equal => {
                if other.timestamp_ms > self.latest_tie.as_ref().and_then(|(ms, _)| *ms) {
                    self.latest_tie = Some((other.timestamp_ms, position.clone()));
                }
                false
            }
            order => order.is_gt(),
        };
        if wins {
            self.winner.get_or_insert_with(|| position.clone());
        }
    }

    fn superseded_by(&self) -> Option<&LogPosition> {
        if let Some(winner) = &self.winner {
            return Some(winner);
        }
        if let Some((timestamp_ms, position)) = &self.latest_tie
            && *timestamp_ms >= self.event.timestamp_ms
        {
            return Some(position);
        }
        self.winner_if_expired
            .as_ref()
            .filter(|_| !self.is_in_input)
    }
}
