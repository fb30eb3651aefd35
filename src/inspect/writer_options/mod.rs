//! The options that a lake writer needs to read a pipeline's output, in that writer's spelling.

mod hudi;
mod iceberg;
mod json;
mod output;
mod properties_file;
mod target;

pub(crate) use target::{TargetWriter, WriterOptions};
