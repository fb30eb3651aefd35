//! The command line: arguments, signals and text for a terminal.

mod args;
mod command_line;
mod commands;
mod entry;
mod folder;
mod output;
mod pipelines;
mod progress;
#[cfg(test)]
mod reference;
mod report;
mod signals;
mod watch;

pub use entry::main_with;
