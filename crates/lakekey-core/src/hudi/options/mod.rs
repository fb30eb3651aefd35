//! Hudi's options and releases, and what they say about the index, the merge and deletes.

pub(super) mod deletes;
pub(super) mod index;
pub(super) mod jvm_zone;
pub(super) mod keygen_type;
pub(super) mod lookup;
pub(super) mod merge;
pub(super) mod mode;
pub(super) mod names;
pub(super) mod pasted;
pub(super) mod release;
pub(super) mod setup;
pub(super) mod slots;
pub(super) mod spelling;
pub(super) mod table_config;
pub(super) mod writer;
