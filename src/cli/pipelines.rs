//! Runs pipelines in the foreground, with signals, a progress bar and a summary.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use lakekey_core::text::printable;
use tokio::runtime::Handle;

use super::output::print;
use super::progress;
use super::report::run_summary::summary;
use super::signals::Signals;
use crate::error::Error;
use crate::pipeline::{Mode, PipelineHandle, SharedClients};
use crate::telemetry::logging;

/// Runs each pipeline on its own thread until all have ended. Fails with the highest exit code.
pub(super) fn run_all(
    handles: &Arc<[PipelineHandle]>,
    clients: SharedClients,
) -> Result<(), Error> {
    stop_on_signal(handles, &clients.runtime)?;
    let bar = show_progress(handles, &clients.runtime);
    let clients = Arc::new(clients);
    let ends: Vec<_> = thread::scope(|scope| {
        let count = handles.len();
        let clients = &clients;
        let run = |handle| scope.spawn(move || run_one(handle, count, clients));
        let threads: Vec<_> = handles.iter().map(run).collect();
        let panicked = |_| (Err(Error::Failed("a thread panicked".into())), None);
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(panicked))
            .collect()
    });
    bar.finish_and_clear();
    let mut failures = Vec::new();
    for (handle, (outcome, summary)) in handles.iter().zip(ends) {
        let name = handle.config.name.as_str();
        match (summary, handles.len()) {
            (None, _) => {}
            (Some(text), 1) => print(&text)?,
            (Some(text), _) => print(&format!("{}: {text}", printable(name, 500)))?,
        }
        failures.extend(outcome.err().map(|error| (name, error)));
    }
    let Some((name, worst)) = failures.iter().max_by_key(|(_, error)| error.exit_code()) else {
        return Ok(());
    };
    // The span stays entered, so that the process's last log line names this pipeline.
    std::mem::forget(logging::span_of(name).entered());
    if handles.len() == 1 {
        return Err(worst.clone());
    }
    let each: String = failures
        .iter()
        .map(|(name, error)| format!("\n{name}: {error}"))
        .collect();
    let failed = failures.len();
    let all = handles.len();
    Err(worst
        .clone()
        .reword(|_| format!("{failed} of {all} pipelines failed:{each}")))
}

/// Returns the outcome and, for a bounded run, its summary.
fn run_one(
    handle: &PipelineHandle,
    pipeline_count: usize,
    clients: &Arc<SharedClients>,
) -> (Result<(), Error>, Option<String>) {
    let _label = logging::span_of(&handle.config.name).entered();
    let started = Instant::now();
    let outcome = handle.run(clients);
    match &outcome {
        Ok(()) if handle.mode == Mode::Follow => {
            tracing::info!("stopped, with everything committed")
        }
        Err(error) if pipeline_count > 1 => {
            tracing::error!("stopped, while the other pipelines go on: {error}")
        }
        _ => {}
    }
    let summary = handle
        .pipeline()
        .filter(|_| handle.mode != Mode::Follow)
        .filter(|pipeline| outcome.is_ok() || pipeline.metrics.consumed.get() > 0)
        .map(|pipeline| summary(pipeline, started.elapsed()));
    (outcome, summary)
}

/// The first SIGTERM or SIGINT drains. A second one exits at once, and loses no record.
fn stop_on_signal(handles: &Arc<[PipelineHandle]>, runtime: &Handle) -> Result<(), Error> {
    let mut signals = Signals::catch(runtime)?;
    let handles = handles.clone();
    runtime.spawn(async move {
        signals.next().await;
        log_for_each(&handles, || {
            tracing::info!("stopping: draining and committing")
        });
        handles.iter().for_each(PipelineHandle::request_stop);
        signals.next().await;
        log_for_each(&handles, || {
            tracing::warn!("stopping at once; what was not committed will be read again");
        });
        logging::flush();
        std::process::exit(1);
    });
    Ok(())
}

/// Draws only for a bounded run, on a terminal.
fn show_progress(handles: &Arc<[PipelineHandle]>, runtime: &Handle) -> ProgressBar {
    if handles.iter().any(|handle| handle.mode == Mode::Follow) {
        return ProgressBar::hidden();
    }
    let bar = progress::bounded_run();
    if !bar.is_hidden() {
        logging::keep_clear_of(&bar);
        let handles = handles.clone();
        let bar = bar.clone();
        runtime.spawn(async move {
            while !bar.is_finished() {
                let pipelines = || handles.iter().filter_map(PipelineHandle::pipeline);
                bar.set_length(pipelines().map(|pipeline| pipeline.backlog()).sum());
                bar.set_position(pipelines().map(|p| p.metrics.consumed.get()).sum());
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        });
    }
    bar
}

/// Logs a line about the process once for each pipeline, so that a search by pipeline finds it.
pub(super) fn log_for_each(handles: &[PipelineHandle], log: impl Fn()) {
    handles
        .iter()
        .for_each(|handle| logging::span_of(&handle.config.name).in_scope(&log));
}
