//! Avro's schema resolution: rewrites a datum as a reader with another schema sees it.
//!
//! It follows Java's Avro, which is what lake writers run, where that departs from the
//! specification. A mismatch fails only the records that reach it.

mod compile;
mod matching;
mod run;
#[cfg(test)]
mod tests;

pub(crate) use run::Resolved;

/// How to read the data of one writer's schema with one reader's.
pub(crate) struct Resolution {
    /// The first one reads the root.
    actions: Vec<Action>,
    /// Whether the two schemas lay out every datum alike.
    is_identity: bool,
}

/// Reads one value, and writes what the reader sees. An action refers to others by their numbers.
#[derive(Debug, PartialEq)]
enum Action {
    /// This many bytes.
    Fixed(usize),
    /// A string or bytes.
    Sized,
    Number {
        from: Number,
        to: Number,
    },
    /// The reader's number for each of the writer's symbols.
    Enum(Vec<Result<usize, String>>),
    Array(usize),
    Map(usize),
    /// What to do for each of the writer's branches. With `keeps_index` the reader's are the same.
    Union {
        branches: Vec<usize>,
        keeps_index: bool,
    },
    /// The value goes in this branch of the reader's union.
    Branch {
        index: usize,
        action: usize,
    },
    Record {
        /// For each of the writer's fields.
        reads: Vec<usize>,
        /// For each of the reader's.
        sources: Vec<Source>,
    },
    Fail(String),
}

/// In the order in which each is promoted to the later ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Number {
    Int,
    Long,
    Float,
    Double,
}

#[derive(Debug, PartialEq)]
enum Source {
    /// The writer's field of this number.
    Written(usize),
    Default(Vec<u8>),
}

impl Resolution {
    /// Why some records cannot be read, if any cannot.
    pub(crate) fn mismatch(&self) -> Option<&str> {
        self.actions.iter().find_map(|action| match action {
            Action::Fail(why) => Some(&**why),
            Action::Enum(symbols) => symbols.iter().find_map(|s| Some(&**s.as_ref().err()?)),
            _ => None,
        })
    }
}
