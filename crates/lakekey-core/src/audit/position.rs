//! Positions in files and partitions, and their names.

/// A file or Kafka partition, and a line or offset in it. It is packed into 64 bits, because one is
/// kept for each key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Position(u64);

const NUMBER_BITS: u32 = 44;
const MAX_NUMBER: u64 = (1 << NUMBER_BITS) - 1;

impl Position {
    /// The position of line, record or offset `number` in the same file or partition.
    pub fn at(self, number: u64) -> Self {
        Self(self.0 & !MAX_NUMBER | number.min(MAX_NUMBER))
    }

    pub(super) fn plus(self, count: u64) -> Self {
        self.at((self.0 & MAX_NUMBER) + count)
    }

    pub(super) fn shares_input_with(self, other: Self) -> bool {
        self.at(0) == other.at(0)
    }
}

/// The names of the files and partitions that positions refer to.
#[derive(Default)]
pub(super) struct Inputs {
    /// Each with the number of its topic, if it has one.
    names: Vec<(String, Option<usize>)>,
    topics: Vec<String>,
}

impl Inputs {
    pub(super) fn add(&mut self, name: String) -> Position {
        self.push(name, None)
    }

    pub(super) fn add_partition(&mut self, topic: &str, partition: i32) -> Position {
        let known = self.topics.iter().position(|known| known == topic);
        let number = known.unwrap_or_else(|| {
            self.topics.push(topic.into());
            self.topics.len() - 1
        });
        self.push(
            format!("{topic} partition {partition} offset"),
            Some(number),
        )
    }

    fn push(&mut self, name: String, topic: Option<usize>) -> Position {
        self.names.push((name, topic));
        Position((self.names.len() as u64 - 1) << NUMBER_BITS)
    }

    fn of(&self, position: Position) -> &(String, Option<usize>) {
        &self.names[(position.0 >> NUMBER_BITS) as usize]
    }

    pub(super) fn are_in_two_topics(&self, first: Position, second: Position) -> bool {
        self.topics.len() > 1 && self.of(first).1 != self.of(second).1
    }

    pub(super) fn describe(&self, position: Position) -> String {
        format!("{} {}", self.of(position).0, position.0 & MAX_NUMBER)
    }
}
