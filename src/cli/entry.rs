//! The program's entry point: parses the arguments, runs the command and gives the exit code.

use std::process::ExitCode;

use clap::Parser;
use clap::error::ContextValue;
use lakekey_core::hudi::Extensions;
use lakekey_core::text::{is_unprintable, printable};

use super::command_line::Cli;
use crate::telemetry::logging;

/// Runs the `lakekey` program on the process's arguments, with key generators of your own.
pub fn main_with(extensions: Extensions) -> ExitCode {
    for argument in std::env::args_os() {
        // An error may quote an argument, or only the value of `--flag=value`.
        argument
            .to_string_lossy()
            .splitn(2, '=')
            .for_each(logging::note_value);
    }
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return report_usage(&error),
    };
    logging::init(
        cli.log_format,
        cli.log_level.unwrap_or(cli.command.default_log_level()),
    );
    match cli.command.execute(&extensions) {
        Ok(()) => {
            logging::flush();
            ExitCode::SUCCESS
        }
        Err(error) => {
            logging::last_error(cli.log_format, &error.to_string());
            ExitCode::from(error.exit_code())
        }
    }
}

/// Does what clap's `exit` does, but never waits long for standard error.
fn report_usage(error: &clap::Error) -> ExitCode {
    if !error.use_stderr() {
        // Help and the version, which go to standard output.
        error.exit();
    }
    // Only the quoted arguments are escaped, so that clap's own colours and line breaks stay.
    let quoted = error.context().filter_map(|(_, value)| match value {
        ContextValue::String(text) if text.contains(is_unprintable) => Some(text),
        _ => None,
    });
    let message = quoted.fold(error.render().ansi().to_string(), |message, text| {
        message.replace(text, &printable(text, usize::MAX))
    });
    logging::last_words(&match console::colors_enabled_stderr() {
        true => message,
        false => console::strip_ansi_codes(&message).into_owned(),
    });
    ExitCode::from(error.exit_code() as u8)
}
