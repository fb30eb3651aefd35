//! One Hudi table: its key generator, index and merge rule, built from the writer's options.

mod build;
mod canonical;
mod definition;
mod example;
mod keyed;
mod other_writers;
mod reconcile;
mod review;
mod settings;
mod writer_options;

pub use canonical::{KEY_FORM, KEY_PARSING, setting_label, value_label};
pub use definition::Table;
pub use keyed::KeyedFields;
pub(crate) use other_writers::{DeclaredField, OtherWriters};
pub use review::Finding;
pub use settings::{Difference, HudiSettings, SetupError};
