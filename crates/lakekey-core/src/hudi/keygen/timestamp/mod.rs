//! Formatted times in the path: the TimestampBased generator, and Custom's TIMESTAMP fields.

pub(crate) mod common_formats;
pub(crate) mod diagnose;
pub(crate) mod formatter;
pub(crate) mod input;
mod patterns;
mod setup;
mod zone_options;
