//! What the enricher reports about a schema when it first sees it.

use crate::framing::SchemaRef;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SchemaFinding {
    /// `None` for the schema of a file, and for JSON.
    pub id: Option<SchemaRef>,
    pub message: String,
    pub kind: FindingKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FindingKind {
    /// What the schema's own types mean for the keys.
    Types,
    /// A member of a JSON record that the writer would drop or garble.
    Member,
    /// A change from earlier schemas that does not stop a run.
    Change,
    /// A change that stops a run.
    HarmfulChange,
}
