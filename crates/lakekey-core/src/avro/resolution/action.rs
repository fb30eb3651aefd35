//! A compiled resolution: one action for each pair of a writer's type and a reader's type.

/// Converts datums from one writer schema to one reader schema.
pub(crate) struct Resolution {
    /// The first action reads the root.
    pub(super) actions: Vec<Action>,
    /// Whether the two schemas lay out every datum alike.
    pub(super) is_identity: bool,
}

/// Reads one value, and writes what the reader sees. Actions refer to each other by index.
#[derive(Debug, PartialEq)]
pub(super) enum Action {
    /// Copies this many bytes.
    Fixed(usize),
    /// Copies a string or bytes.
    Sized,
    Number {
        from: NumberType,
        to: NumberType,
    },
    /// The reader's index for each of the writer's symbols.
    Enum(Vec<Result<usize, String>>),
    Array(usize),
    Map(usize),
    /// An action for each of the writer's branches. With `keeps_index`, the reader's union has the
    /// same branches, and the index is copied.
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
        /// The action for each of the writer's fields.
        reads: Vec<usize>,
        /// Where each of the reader's fields gets its value.
        sources: Vec<FieldSource>,
    },
    Fail(String),
}

/// Each type can be promoted to the later ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum NumberType {
    Int,
    Long,
    Float,
    Double,
}

#[derive(Debug, PartialEq)]
pub(super) enum FieldSource {
    /// The writer's field at this index.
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
