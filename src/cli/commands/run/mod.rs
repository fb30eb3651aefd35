//! `lakekey run`: the enricher, with its HTTP endpoint, signals and progress.

mod summary;

use std::net::SocketAddr;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use lakekey_core::table::hudi::Extensions;
use tokio::runtime::Handle;

use super::ConfigsArg;
use super::interrupt::Signals;
use crate::config::{ConfigFile, fleet};
use crate::error::Error;
use crate::pipeline::{Commons, Member, Mode};
use crate::telemetry::{http, logging};
use summary::summary;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  lakekey run -c orders.toml
  lakekey run -c orders.toml --until-end --workers 2
  lakekey run -c /etc/lakekey/tables")]
pub(crate) struct Args {
    #[command(flatten)]
    configs: ConfigsArg,
    /// Stop, committed, at the end offsets that the input has now
    #[arg(long)]
    until_end: bool,
    /// Consumer and producer pairs to run, in place of each file's `workers`
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    workers: Option<u16>,
    /// The memory for records that several pipelines share
    #[arg(
        long,
        value_name = "MIB",
        env = "LAKEKEY_MEMORY_BUDGET",
        default_value = "256"
    )]
    #[arg(value_parser = clap::value_parser!(u32).range(16..=1 << 20))]
    memory_budget: u32,
}

pub(crate) fn execute(args: &Args, extensions: &Extensions) -> Result<(), Error> {
    let (files, mut configs) = (args.configs.files()?, Vec::new());
    for file in &files {
        let config = ConfigFile::outline(file, extensions)?.pipeline();
        let mut config = config.map_err(|error| match files.len() {
            1 => error,
            _ => error.reword(|text| format!("{}: {text}", file.display())),
        })?;
        config.workers = args.workers.map_or(config.workers, usize::from);
        configs.push((file.as_path(), config));
    }
    let listen = fleet::check_apart(&configs)?;
    let mode = if args.until_end {
        Mode::UntilEnd
    } else {
        Mode::Follow
    };
    let members = (configs.into_iter()).map(|(_, config)| Member::new(config, mode));
    let members: Arc<[_]> = members.collect();

    let runtime = super::runtime()?;
    let mut commons = Commons::new(runtime.handle());
    if members.len() > 1 {
        // Each pipeline has a few dozen sockets and pipes open.
        let _ = rlimit::increase_nofile_limit(u64::MAX);
        let workers = members.iter().map(|member| member.config.workers).sum();
        commons = commons.with_budget((args.memory_budget as usize) << 20, workers);
    }
    serve_http(&members, listen, runtime.handle())?;
    drive(&members, commons)
}

/// A line about the process is one of each pipeline, so that a search by pipeline finds it.
fn log_for_each(members: &[Member], log: impl Fn()) {
    (members.iter()).for_each(|member| logging::span_of(&member.config.name).in_scope(&log));
}

/// A taken port is an error only if the user chose it, so that a second instance starts anyway.
fn serve_http(
    members: &[Member],
    listen: Option<SocketAddr>,
    runtime: &Handle,
) -> Result<(), Error> {
    let address = listen.unwrap_or(http::DEFAULT_ADDRESS);
    match http::serve(
        address,
        members.iter().map(Member::health).collect(),
        runtime,
    ) {
        Ok(bound) => log_for_each(members, || {
            tracing::info!("serving /metrics, /healthz and /readyz at http://{bound}");
        }),
        Err(error) => {
            let message = format!("cannot listen on {address}: {error}; set another [http] listen");
            if listen.is_some() {
                return Err(Error::Failed(message));
            }
            log_for_each(members, || tracing::warn!("{message}"));
        }
    }
    Ok(())
}

/// Runs pipelines as a whole process does, until the last has ended. Fails as the gravest did.
pub(super) fn drive(members: &Arc<[Member]>, commons: Commons) -> Result<(), Error> {
    stop_on_signal(members, &commons.runtime)?;
    let (bar, commons) = (show_progress(members, &commons.runtime), Arc::new(commons));
    let ends: Vec<_> = thread::scope(|scope| {
        let (count, commons) = (members.len(), &commons);
        let run = |member| scope.spawn(move || run_one(member, count, commons));
        let threads: Vec<_> = members.iter().map(run).collect();
        let panicked = |_| (Err(Error::Failed("a thread panicked".into())), None);
        (threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(panicked)))
        .collect()
    });
    bar.finish_and_clear();
    let mut failures = Vec::new();
    for (member, (outcome, summary)) in members.iter().zip(ends) {
        let name = member.config.name.as_str();
        match (summary, members.len()) {
            (None, _) => {}
            (Some(text), 1) => super::print(&text)?,
            (Some(text), _) => super::print(&format!("{name}: {text}"))?,
        }
        failures.extend(outcome.err().map(|error| (name, error)));
    }
    let Some((name, gravest)) = failures.iter().max_by_key(|(_, error)| error.exit_code()) else {
        return Ok(());
    };
    // The process's last line is this pipeline's too.
    std::mem::forget(logging::span_of(name).entered());
    if members.len() == 1 {
        return Err(gravest.clone());
    }
    let each: String = (failures
        .iter()
        .map(|(name, error)| format!("\n{name}: {error}")))
    .collect();
    let (failed, all) = (failures.len(), members.len());
    Err((gravest.clone()).reword(|_| format!("{failed} of {all} pipelines failed:{each}")))
}

/// Also returns the summary of a bounded run.
fn run_one(
    member: &Member,
    of: usize,
    commons: &Arc<Commons>,
) -> (Result<(), Error>, Option<String>) {
    let (_label, started) = (
        logging::span_of(&member.config.name).entered(),
        Instant::now(),
    );
    let outcome = member.run(commons);
    match &outcome {
        Ok(()) if member.mode == Mode::Follow => {
            tracing::info!("stopped, with everything committed")
        }
        Err(error) if of > 1 => {
            tracing::error!("stopped, while the other pipelines go on: {error}")
        }
        _ => {}
    }
    let summary = (member.pipeline().filter(|_| member.mode != Mode::Follow))
        .filter(|pipeline| outcome.is_ok() || pipeline.metrics.consumed.get() > 0)
        .map(|pipeline| summary(pipeline, started.elapsed()));
    (outcome, summary)
}

/// The first SIGTERM or SIGINT drains. A second one leaves at once, which loses nothing either.
fn stop_on_signal(members: &Arc<[Member]>, runtime: &Handle) -> Result<(), Error> {
    let (mut signals, members) = (Signals::catch(runtime)?, members.clone());
    runtime.spawn(async move {
        signals.next().await;
        log_for_each(&members, || {
            tracing::info!("stopping: draining and committing")
        });
        members.iter().for_each(Member::request_stop);
        signals.next().await;
        log_for_each(&members, || {
            tracing::warn!("stopping at once; what was not committed will be read again");
        });
        logging::flush();
        std::process::exit(1);
    });
    Ok(())
}

/// Draws only for a bounded run, on a terminal.
fn show_progress(members: &Arc<[Member]>, runtime: &Handle) -> ProgressBar {
    if members.iter().any(|member| member.mode == Mode::Follow) {
        return ProgressBar::hidden();
    }
    let style =
        ProgressStyle::with_template("{wide_bar} {human_pos} of {human_len} records, {eta} left");
    let bar =
        ProgressBar::new(0).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    if !bar.is_hidden() {
        logging::keep_clear_of(&bar);
        let (members, bar) = (members.clone(), bar.clone());
        runtime.spawn(async move {
            while !bar.is_finished() {
                let pipelines = || members.iter().filter_map(Member::pipeline);
                bar.set_length(pipelines().map(|pipeline| pipeline.backlog()).sum());
                bar.set_position(pipelines().map(|p| p.metrics.consumed.get()).sum());
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        });
    }
    bar
}
