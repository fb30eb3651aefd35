//! Where a record goes: which topic, and which partition of it.

mod murmur2;
mod partition;
mod template;

pub use murmur2::hash as murmur2;
pub use partition::{Address, Router, Routing};
pub use template::{Template, check_topic_name};
