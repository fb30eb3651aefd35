//! What a table has stored: its live files, and whether its rows' keys match the settings.

pub(super) mod fit;
pub(super) mod recompute;
pub mod timeline;
