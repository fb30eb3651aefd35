//! The command line: arguments, signals and text for a terminal.

mod args;
mod command_line;
mod commands;
mod entry;
mod output;
mod pipelines;
mod progress;
#[cfg(test)]
mod reference;
mod report;
mod signals;

pub use entry::main_with;
