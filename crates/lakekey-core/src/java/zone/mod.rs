//! Time zones under the ids that Java and Joda give them. The machine's zones are never consulted.

mod history;
mod jdk;
mod joda;

pub(crate) use jdk::JdkZone;
pub use joda::Zone;
pub(crate) use joda::push_offset;
