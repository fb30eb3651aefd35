//! What becomes of a record.

use std::ops::Deref;
use std::sync::Arc;

use strum::{IntoStaticStr, VariantNames};

use super::evolution::ColumnHistory;
use super::mend_rule::Mend;
use super::message::SchemaPlace;
use super::reading::Reading;
use super::rejection::Rejection;
use crate::avro::Schema;
use crate::framing::{Frame, SchemaRef};
use crate::route::Address;
use crate::table::Keys;

/// The one answer that `run`, `audit` and `keys` all act on.
pub enum Verdict<'a> {
    Ready(Decision<'a>),
    /// The record's schema or its key's state has not arrived. Offer the record again.
    Pending,
    Stop(Stop),
}

/// What is written for a record.
pub struct Decision<'a> {
    pub outcome: Outcome,
    /// Hudi's key and path for the row. They are set even if the policy rejects the record.
    pub keys: Option<&'a Keys>,
    pub writes: Writes<'a>,
    pub addition: Option<Addition>,
}

/// What lakekey tells the writer beyond what the event says.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Addition {
    /// A delete for the row's old path goes before the row.
    Move,
    /// The delete is given its row's path or ordering values.
    CompletedDelete,
}

/// A record's writes in the order of sending, with any dead letter last.
pub enum Writes<'a> {
    /// The usual case, which allocates nothing.
    One(Write<'a>),
    Any(Vec<Write<'a>>),
}

impl<'a> Deref for Writes<'a> {
    type Target = [Write<'a>];

    #[inline]
    fn deref(&self) -> &Self::Target {
        match self {
            Self::One(write) => std::slice::from_ref(write),
            Self::Any(writes) => writes,
        }
    }
}

/// How a record is counted, however many writes it has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Forwarded,
    Rejected,
    Dropped(DropReason),
}

/// One Kafka record to produce.
pub enum Write<'a> {
    Output(OutputRow<'a>),
    DeadLetter(Rejection),
}

/// Why the run must stop at a record, until a person has dealt with the table.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stop {
    /// The source's table was emptied, which no event can tell the writer.
    Truncate,
    /// Hudi's writers would give the row different keys, and the settings name no writer.
    UnnamedWriter(String),
    SchemaChange {
        /// A sentence for each column.
        harms: Vec<String>,
        /// The column history to store if the user accepts the change.
        accepted: Box<ColumnHistory>,
    },
}

impl<'a> Verdict<'a> {
    /// The row that goes to the output, whether or not the record is a dead letter too.
    #[inline]
    pub fn output(&self) -> Option<OutputRow<'a>> {
        self.decision()?.output()
    }

    /// The row that goes to the output, unless the record is a dead letter too.
    #[inline]
    pub fn forwarded(&self) -> Option<OutputRow<'a>> {
        let decision = self.decision()?;
        match decision.outcome {
            Outcome::Forwarded => decision.output(),
            Outcome::Rejected | Outcome::Dropped(_) => None,
        }
    }

    pub fn rejection(&self) -> Option<&Rejection> {
        self.decision()?.rejection()
    }

    pub fn is_dropped(&self) -> bool {
        self.decision()
            .is_some_and(|decision| matches!(decision.outcome, Outcome::Dropped(_)))
    }

    pub fn addition(&self) -> Option<Addition> {
        self.decision()?.addition
    }

    /// Hudi's keys for the row, or why there are none. `None` if there is no row to ask about.
    pub fn hudi_answer(&self) -> Option<Result<&Keys, &Rejection>> {
        let keys = self.decision()?.keys;
        keys.map(Ok).or_else(|| self.rejection().map(Err))
    }

    #[inline]
    fn decision(&self) -> Option<&Decision<'a>> {
        match self {
            Self::Ready(decision) => Some(decision),
            Self::Pending | Self::Stop(_) => None,
        }
    }
}

impl<'a> From<OutputRow<'a>> for Verdict<'a> {
    #[inline]
    fn from(row: OutputRow<'a>) -> Self {
        Self::Ready(Decision {
            outcome: Outcome::Forwarded,
            keys: row.keys(),
            writes: Writes::One(Write::Output(row)),
            addition: None,
        })
    }
}

impl From<Rejection> for Verdict<'_> {
    fn from(rejection: Rejection) -> Self {
        Self::Ready(rejection.into())
    }
}

impl From<DropReason> for Verdict<'_> {
    fn from(reason: DropReason) -> Self {
        Self::Ready(Decision {
            outcome: Outcome::Dropped(reason),
            keys: None,
            writes: Writes::Any(Vec::new()),
            addition: None,
        })
    }
}

impl<'a> Decision<'a> {
    #[inline]
    pub fn output(&self) -> Option<OutputRow<'a>> {
        self.writes.iter().rev().find_map(|write| match write {
            Write::Output(row) => Some(*row),
            Write::DeadLetter(_) => None,
        })
    }

    #[inline]
    pub fn rejection(&self) -> Option<&Rejection> {
        match self.writes.last()? {
            Write::DeadLetter(rejection) => Some(rejection),
            Write::Output(_) => None,
        }
    }
}

impl From<Rejection> for Decision<'_> {
    fn from(rejection: Rejection) -> Self {
        Self {
            outcome: Outcome::Rejected,
            keys: None,
            writes: Writes::One(Write::DeadLetter(rejection)),
            addition: None,
        }
    }
}

/// What goes to the output.
#[derive(Clone, Copy)]
pub enum OutputRow<'a> {
    Row {
        keys: &'a Keys,
        /// The schema of `datum`, which is the reader schema if there is one.
        schema: &'a Arc<Schema>,
        /// Empty for a delete that lakekey has made.
        datum: &'a [u8],
        is_delete: bool,
        /// Set if the output holds keyed rows.
        body: Option<KeyedBody<'a>>,
        /// Set if the output holds original values, and this one is not the message's own.
        value: Option<&'a MadeValue>,
        /// Set if the record is JSON or was mended.
        reading: Option<&'a Reading>,
    },
    /// A tombstone has no partition path.
    Tombstone {
        /// The record key that its Kafka key names. Empty if neither routing nor the output's key needs it.
        record_key: &'a [u8],
        /// Whether Hudi's generator gave that key, or the Kafka key was taken as it stands.
        is_computed: bool,
    },
}

/// A value in the input's own schema that lakekey has made.
pub struct MadeValue {
    /// With the prefix of `frame`.
    pub(crate) bytes: Vec<u8>,
    pub(crate) frame: Frame,
}

/// What follows the key, the path and the offset in a keyed row.
#[derive(Debug, Clone, Copy)]
pub struct KeyedBody<'a> {
    /// `None` if the row has that field itself.
    pub is_deleted: Option<bool>,
    /// Debezium's letter for the change, if the table is a log of changes.
    pub operation: Option<u8>,
    pub row: &'a [u8],
    /// Whether `row` is the record's `before`. `None` if lakekey made the row itself.
    pub is_before: Option<bool>,
    /// The schema that the keyed row's own is derived from. `None` for a record of a file.
    pub input_schema: Option<SchemaPlace>,
}

impl<'a> OutputRow<'a> {
    /// `None` for a tombstone.
    pub fn keys(self) -> Option<&'a Keys> {
        match self {
            Self::Row { keys, .. } => Some(keys),
            Self::Tombstone { .. } => None,
        }
    }

    /// The values that were mended.
    #[inline]
    pub fn mends(self) -> &'a [Mend] {
        match self {
            Self::Row {
                reading: Some(reading),
                ..
            } => reading.mends(),
            _ => &[],
        }
    }

    /// Whether it is a delete that a tombstone may follow.
    #[inline]
    pub fn is_delete(self) -> bool {
        matches!(
            self,
            Self::Row {
                is_delete: true,
                ..
            }
        )
    }

    /// The schema that its keyed row's own is derived from, if the output has keyed rows.
    #[inline]
    pub fn input_schema(self) -> Option<SchemaRef> {
        match self {
            Self::Row { body, .. } => Some(body?.input_schema?.id),
            Self::Tombstone { .. } => None,
        }
    }

    pub fn address(self, input_partition: i32) -> Address<'a> {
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
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum DropReason {
    Tombstone,
    /// A logical message, a heartbeat, or a truncate that is ignored.
    NoRow,
    /// A record that stopped the run, and that `lakekey resume` let it pass over.
    Resumed,
    /// An event of a tracked key that the table already has a newer version or the delete of.
    Superseded,
    /// A dead letter that `lakekey dlq discard` settled.
    Discarded,
}

impl DropReason {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}
