//! What the read step gives to the decide step, whatever the input's format.

use super::placeholders::Placeholder;
use crate::value::Fields;

/// The kinds of change event.
pub(crate) enum Event<C> {
    Row(C),
    Truncate,
    /// A logical message or a heartbeat.
    NoRow,
}

/// A change to one row. Its fields are those of the reader's projection.
pub(crate) trait Change {
    /// Debezium's `op`, if the record has one.
    fn operation(&self) -> Option<&[u8]>;

    /// The row after the change, or else the `before` of an envelope's delete.
    fn row(&self) -> impl Fields;

    /// Whether [`Self::row`] is a `before`.
    fn is_before(&self) -> bool;

    /// An update's `before`, as if it were a delete's.
    fn earlier(&self) -> Option<Self>
    where
        Self: Sized;

    /// The fields beside the row. A flat record has none.
    fn envelope(&self) -> &impl Fields;

    /// Whether an array in the row holds a null.
    fn has_null_item(&self) -> bool;

    /// The row's columns that hold Debezium's placeholder for a value that was not logged.
    fn placeholders(&self) -> Vec<Placeholder<'_>>;

    /// Calls `look` with further fields of a delete. `paths` start at the record's root. The plan
    /// is cached, so they must be the same for all of a reader's changes with the same
    /// [`Self::is_before`].
    fn with_fields<T>(
        &self,
        paths: &[Vec<String>],
        look: impl FnOnce(&dyn Fields) -> Option<T>,
    ) -> Option<T>;
}
