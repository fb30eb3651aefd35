//! What becomes of a record.

use std::sync::Arc;

use super::{KeyedBody, Rejection};
use crate::avro::Schema;
use crate::route::Address;
use crate::table::Keys;

/// The one answer that `run`, `audit` and `keys` all act on.
pub enum Verdict<'a> {
    Forward(Enriched<'a>),
    Drop(DropReason),
    Reject {
        rejection: Rejection,
        /// Hudi's answer, if it has one and only the user's policy holds the record back.
        keys: Option<&'a Keys>,
        /// An incomplete delete goes to the output as well if its stand-in may be a real value.
        copy: Option<Enriched<'a>>,
    },
    /// Its schema has not arrived. Offer it again.
    Pending,
}

impl<'a> Verdict<'a> {
    /// What goes to the output, whether or not it is a dead letter too.
    pub fn output(&self) -> Option<Enriched<'a>> {
        match self {
            Self::Forward(enriched) => Some(*enriched),
            Self::Reject { copy, .. } => *copy,
            Self::Drop(_) | Self::Pending => None,
        }
    }

    /// Hudi's keys for the row, or why there are none. `None` if there is no row to ask about.
    pub fn hudi_answer(&self) -> Option<Result<&Keys, &Rejection>> {
        match self {
            Self::Forward(Enriched::Row { keys, .. }) => Some(Ok(keys)),
            Self::Reject {
                rejection, keys, ..
            } => Some(keys.ok_or(rejection)),
            Self::Forward(Enriched::Tombstone { .. }) | Self::Drop(_) | Self::Pending => None,
        }
    }
}

impl From<Rejection> for Verdict<'_> {
    fn from(rejection: Rejection) -> Self {
        Self::Reject {
            rejection,
            keys: None,
            copy: None,
        }
    }
}

/// A record that may go to the output.
#[derive(Clone, Copy)]
pub enum Enriched<'a> {
    Row {
        keys: &'a Keys,
        /// The reader's, if there is one, and `datum` is then as the reader sees it.
        schema: &'a Arc<Schema>,
        datum: &'a [u8],
        /// Set if the output holds keyed rows.
        body: Option<KeyedBody<'a>>,
    },
    /// A tombstone has no partition path.
    Tombstone {
        /// What its Kafka key stands for. Empty if neither routing nor the output's key needs it.
        record_key: &'a [u8],
        /// Whether Hudi's generator gave that key, or the Kafka key was taken as it stands.
        is_computed: bool,
    },
}

impl<'a> Enriched<'a> {
    /// `None` for a tombstone.
    pub fn keys(self) -> Option<&'a Keys> {
        match self {
            Self::Row { keys, .. } => Some(keys),
            Self::Tombstone { .. } => None,
        }
    }

    pub(super) fn address(self, input_partition: i32) -> Address<'a> {
        match self {
            Self::Row { keys, .. } => Address::of(keys, input_partition),
            Self::Tombstone { record_key, .. } => Address {
                record_key,
                input_partition,
                ..Address::default()
            },
        }
    }
}

/// Why a record is neither forwarded nor a dead letter. Each is a metric label.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum DropReason {
    Tombstone,
    /// A truncate, a logical message or a heartbeat.
    NoRow,
}

impl DropReason {
    pub const ALL: [Self; 2] = [Self::Tombstone, Self::NoRow];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Tombstone => "tombstone",
            Self::NoRow => "no_row",
        }
    }
}
