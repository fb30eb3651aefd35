//! Runs pipelines in the foreground, with signals, a progress bar and a summary.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use lakekey_core::text::printable;
use parking_lot::Mutex;

use super::output::print;
use super::progress;
use super::report::run_summary::summary;
use super::signals::Signals;
use crate::error::Error;
use crate::pipeline::{Mode, PipelineHandle, SharedClients};
use crate::telemetry::logging;

/// A pipeline's outcome and, for a bounded run, its summary.
type End = (Result<(), Error>, Option<String>);

/// The pipelines of a process, each on its own thread.
pub(super) struct Pipelines {
    clients: Arc<SharedClients>,
    /// Whether messages must say which pipeline they are about.
    are_several: bool,
    handles: Arc<Mutex<Vec<Arc<PipelineHandle>>>>,
    threads: Vec<JoinHandle<End>>,
    is_stopping: Arc<AtomicBool>,
}

impl Pipelines {
    /// The first SIGTERM or SIGINT drains. A second one exits at once, and loses no record.
    pub(super) fn new(clients: SharedClients, are_several: bool) -> Result<Self, Error> {
        let mut signals = Signals::catch(&clients.runtime)?;
        let pipelines = Self {
            clients: Arc::new(clients),
            are_several,
            handles: Arc::default(),
            threads: Vec::new(),
            is_stopping: Arc::default(),
        };
        let (handles, is_stopping) = (pipelines.handles.clone(), pipelines.is_stopping.clone());
        pipelines.clients.runtime.spawn(async move {
            signals.next().await;
            is_stopping.store(true, Ordering::SeqCst);
            let handles = handles.lock().clone();
            log_for_each(&handles, || {
                tracing::info!("stopping: draining and committing")
            });
            handles.iter().for_each(|handle| handle.request_stop());
            signals.next().await;
            log_for_each(&handles, || {
                tracing::warn!("stopping at once; what was not committed will be read again");
            });
            logging::flush();
            std::process::exit(1);
        });
        Ok(pipelines)
    }

    pub(super) fn start(&mut self, handles: &[Arc<PipelineHandle>]) {
        self.clients
            .expect_workers(handles.iter().map(|handle| handle.config.workers).sum());
        for handle in handles {
            let handle = handle.clone();
            self.handles.lock().push(handle.clone());
            if self.is_stopping.load(Ordering::SeqCst) {
                handle.request_stop();
            }
            let (clients, are_several) = (self.clients.clone(), self.are_several);
            self.threads.push(thread::spawn(move || {
                run_one(&handle, are_several, &clients)
            }));
        }
    }

    /// False once a stop is requested, or every pipeline has ended.
    pub(super) fn are_running(&self) -> bool {
        !self.is_stopping.load(Ordering::SeqCst)
            && self.threads.iter().any(|thread| !thread.is_finished())
    }

    /// Waits until all have ended, and fails with the highest exit code. `failures` are those of
    /// the pipelines that could not start, each with its name.
    pub(super) fn finish(self, mut failures: Vec<(String, Error)>) -> Result<(), Error> {
        let handles = self.handles.lock().clone();
        let all = handles.len() + failures.len();
        let bar = show_progress(&handles, &self.clients);
        let panicked = |_| (Err(Error::Failed("a thread panicked".into())), None);
        let ends = Vec::from_iter(
            self.threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(panicked)),
        );
        bar.finish_and_clear();
        for (handle, (outcome, summary)) in handles.iter().zip(ends) {
            let name = &handle.config.name;
            match (summary, all) {
                (None, _) => {}
                (Some(text), 1) => print(&text)?,
                (Some(text), _) => print(&format!("{}: {text}", printable(name, 500)))?,
            }
            failures.extend(outcome.err().map(|error| (name.clone(), error)));
        }
        if let Some((name, _)) = failures.iter().max_by_key(|(_, error)| error.exit_code()) {
            // The span stays entered, so that the process's last log line names this pipeline.
            std::mem::forget(logging::span_of(name).entered());
        }
        conclude(&failures, all)
    }
}

/// One error for those of `all` pipelines that have failed, with the highest exit code.
pub(super) fn conclude(failures: &[(String, Error)], all: usize) -> Result<(), Error> {
    let Some((_, worst)) = failures.iter().max_by_key(|(_, error)| error.exit_code()) else {
        return Ok(());
    };
    if all == 1 {
        return Err(worst.clone());
    }
    let each = String::from_iter(
        failures
            .iter()
            .map(|(name, error)| format!("\n{name}: {error}")),
    );
    Err(worst
        .clone()
        .reword(|_| format!("{} of {all} pipelines failed:{each}", failures.len())))
}

fn run_one(handle: &PipelineHandle, are_several: bool, clients: &Arc<SharedClients>) -> End {
    let _label = logging::span_of(&handle.config.name).entered();
    let started = Instant::now();
    let outcome = handle.run(clients);
    match &outcome {
        Ok(()) if handle.mode == Mode::Follow => {
            tracing::info!("stopped, with everything committed")
        }
        Err(error) if are_several => {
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

/// Draws only for a bounded run, on a terminal.
fn show_progress(handles: &[Arc<PipelineHandle>], clients: &SharedClients) -> ProgressBar {
    if handles.iter().any(|handle| handle.mode == Mode::Follow) {
        return ProgressBar::hidden();
    }
    let bar = progress::bounded_run();
    if !bar.is_hidden() {
        logging::keep_clear_of(&bar);
        let handles = handles.to_vec();
        let bar = bar.clone();
        clients.runtime.spawn(async move {
            while !bar.is_finished() {
                let pipelines = || handles.iter().filter_map(|handle| handle.pipeline());
                bar.set_length(pipelines().map(|pipeline| pipeline.backlog()).sum());
                bar.set_position(pipelines().map(|p| p.metrics.consumed.get()).sum());
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        });
    }
    bar
}

/// Logs a line about the process once for each pipeline, so that a search by pipeline finds it.
pub(super) fn log_for_each(handles: &[Arc<PipelineHandle>], log: impl Fn()) {
    handles
        .iter()
        .for_each(|handle| logging::span_of(&handle.config.name).in_scope(&log));
}
