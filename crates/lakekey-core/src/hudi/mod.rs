//! Apache Hudi's rules for record keys, partition paths, buckets and merges.
//!
//! Each folder imports only from those before it: `options`, `keygen`, `writer`, `table`, `storage`.

mod keygen;
mod options;
pub mod storage;
mod table;
mod writer;

pub(crate) use crate::table::Index;
pub(crate) use keygen::error::{KeyError, KeyErrorKind};
pub use keygen::extension::{Extensions, KeyGenerator, Record};
pub(crate) use keygen::field_formatter::DEFAULT_PARTITION;
pub use keygen::record_key::SurrogateKey;
pub(crate) use keygen::timestamp::common_formats::fitting_formats;
pub(crate) use keygen::timestamp::diagnose::{implausible_date, implausible_time};
pub(crate) use keygen::timestamp::input::{TextInput, TimestampInput};
pub(crate) use options::deletes::IS_DELETED;
pub(crate) use options::merge::{Derivation, columns_from_envelope, origins_in_envelope};
pub(crate) use options::slots::Role;
pub use options::slots::WantedField;
pub use options::table_config::PARTITIONED_RECORD_INDEX;
pub use options::writer::Writer;
pub(crate) use storage::fit::{FittedSettings, SettingsChange, SettingsSearch};
pub use storage::fit::{Proposal, columns_named_by};
pub(crate) use storage::recompute::{Mismatch, RecomputeScope, Recomputer, WeightedRow};
pub use storage::timeline;
pub(crate) use table::{DeclaredField, OtherWriters};
pub use table::{
    Difference, Finding, HudiSettings, KEY_FORM, KEY_PARSING, KeyedFields, SetupError, Table,
    setting_label, value_label,
};
pub(crate) use writer::capabilities::{OLD_LISTS, WriterCapabilities};
pub use writer::{streamer_file, writer_config};

#[cfg(test)]
mod tests;
