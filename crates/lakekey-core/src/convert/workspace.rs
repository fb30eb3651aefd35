//! What a conversion is asked for, and what it leaves behind.

use std::ops::Range;

use foldhash::HashSet;

use super::error::ConvertError;
use crate::avro::schema::TypeId;

/// What a pipeline needs of its events. Each list holds the steps from the row to a member.
#[derive(Default)]
pub(crate) struct Demands {
    /// Whether the row is an envelope's `before` or `after`.
    pub is_envelope: bool,
    /// The members of the key and the path, which must be unique and exactly known.
    pub wanted: Vec<Vec<String>>,
    /// A bad value in one of these is listed in [`Workspace::unreadable`], and is no error.
    pub mendable: Vec<Vec<String>>,
    /// The members that a keyed row adds, and that would clash with one of the same name.
    pub reserved: Vec<String>,
    /// Whether a bad value in a member that is not wanted reads as null.
    pub is_lenient: bool,
}

/// The result of the latest conversion, in buffers that the next one reuses.
#[derive(Default)]
pub(crate) struct Workspace {
    pub datum: Vec<u8>,
    /// The place of the row in the text: of an envelope's `after`, and then of its `before`.
    pub images: [Range<usize>; 2],
    /// Whether the row has a member that the schema lacks.
    pub has_unknown_member: bool,
    /// The first required member of the row that is null or missing.
    pub missing: Option<String>,
    /// Says how writers disagree on a wanted member.
    pub dispute: Option<String>,
    /// The bad values of mendable members, each with its steps from the root. They read as null.
    pub unreadable: Vec<(Vec<String>, Box<ConvertError>)>,
    /// What the writer would drop or garble. Each member is named once, and the caller takes these.
    pub remarks: Vec<String>,
    /// Hashes of what has been remarked on.
    pub(super) remarked: HashSet<u64>,
    /// The record and the field of each member that the walk is inside.
    pub(super) path: Vec<(TypeId, usize)>,
    /// For each field of each record that the walk is inside, its place in `datum`.
    pub(super) spans: Vec<(u32, u32)>,
    /// The parser's buffer for text with escapes.
    pub(super) tape: Vec<u8>,
}
