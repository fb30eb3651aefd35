//! The parts of a table that do not depend on Hudi's options: keys, index scope and merge rule.

pub mod event_time;
mod index;
mod keys;
pub mod merge;
mod origin;
pub mod stored;

pub(crate) use index::Index;
pub use keys::Keys;
pub use origin::Origin;
