//! The scope of the writer's index, which decides which records must stay in order.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Index {
    /// A key is unique within one partition path.
    PerPartition,
    /// A key is unique in the table. Without `updates_path`, a row stays under its first path.
    Global { updates_path: bool },
    /// The simple bucket index.
    Bucket,
}
