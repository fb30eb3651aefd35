//! Positions in files and partitions, and their names.

/// Where a record stands: a file or Kafka partition, and a line or offset in it. It is one word,
/// because one is kept for each key.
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
pub(super) struct Inputs(Vec<String>);

impl Inputs {
    pub(super) fn add(&mut self, name: String) -> Position {
        self.0.push(name);
        Position((self.0.len() as u64 - 1) << NUMBER_BITS)
    }

    pub(super) fn describe(&self, position: Position) -> String {
        format!(
            "{} {}",
            self.0[(position.0 >> NUMBER_BITS) as usize],
            position.0 & MAX_NUMBER
        )
    }
}
