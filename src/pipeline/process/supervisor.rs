//! Starts the threads of a pipeline, and waits for its workers.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use super::pipeline::Pipeline;
use super::preflight::Prepared;
use super::shared_clients::SharedClients;
use super::waiting_letters::WaitingLetters;
use super::{connect, monitor, startup};
use crate::error::Error;
use crate::kafka::KafkaError;
use crate::pipeline::mode::Mode;
use crate::pipeline::topics::TopicDirectory;

/// How long clients get to leave the group and close, once the work is safe.
const CLOSING_TIME: Duration = Duration::from_secs(3);
/// How long the brokers get to store how a run has ended.
const STORING_TIME: Duration = Duration::from_secs(8);

enum ThreadReport {
    /// A worker's outcome, sent before it closes its clients, which can hang.
    Worker(Result<(), Error>),
    /// Any other thread has failed.
    Failure(Error),
}

/// Runs until the pipeline is stopped, reaches its end or fails. Blocks, so it is not for the
/// runtime's threads.
pub(crate) fn run(pipeline: &Arc<Pipeline>, shared: &Arc<SharedClients>) -> Result<(), Error> {
    let (reports, inbox) = mpsc::channel();
    let threads = Threads {
        pipeline: pipeline.clone(),
        shared: shared.clone(),
        reports,
    };
    // Even the checks at start get a thread, so that no call into a client can outlast a stop.
    threads.spawn(
        "lakekey-monitor",
        ThreadReport::Failure,
        |threads| match startup::prepare(&threads.pipeline, &threads.shared)? {
            Some(prepared) => threads.start(prepared),
            None => Ok(()),
        },
    )?;
    drop(threads);
    let outcome = supervise(pipeline, &inbox);
    store_end(pipeline, &outcome);
    let ends = pipeline.started.get().and_then(|s| s.end_offsets.as_ref());
    match ends.and_then(|ends| ends.shortfall.as_ref()) {
        Some(why) => outcome.and(Err(Error::Failed(format!(
            "the end was not reached: {why}"
        )))),
        None => outcome,
    }
}

/// Stores how the run has ended. A failure only makes the next start more careful, so it does not
/// fail the run.
fn store_end(pipeline: &Pipeline, outcome: &Result<(), Error>) {
    let Some(recorder) = pipeline.recorder.lock().take() else {
        return;
    };
    let halt = match outcome {
        Err(Error::Halted(halt)) => Some(halt.clone()),
        _ => None,
    };
    let (sender, stored) = mpsc::channel();
    thread::spawn(move || sender.send(recorder.finish(halt.as_deref())));
    let late = Err(KafkaError::transient("the brokers did not answer in time"));
    if let Err(error) = stored.recv_timeout(STORING_TIME).unwrap_or(late) {
        tracing::warn!("cannot store how the run has ended: {error}");
    }
}

/// Shared by the workers. When the last one drops it, the directory closes and the resolver ends.
struct CloseOnDrop(Arc<TopicDirectory>);

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        self.0.close();
    }
}

#[derive(Clone)]
struct Threads {
    pipeline: Arc<Pipeline>,
    shared: Arc<SharedClients>,
    reports: Sender<ThreadReport>,
}

impl Threads {
    /// Runs `work` on a new thread. A failure or a panic is reported, and stops the pipeline.
    fn spawn(
        &self,
        name: &str,
        report: fn(Error) -> ThreadReport,
        work: impl FnOnce(&Self) -> Result<(), Error> + Send + 'static,
    ) -> Result<(), Error> {
        let threads = self.clone();
        let span = tracing::Span::current();
        thread::Builder::new().name(name.into()).spawn(move || {
            let _label = span.enter();
            let panicked = "a thread panicked; nothing unfinished was committed";
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| work(&threads)));
            if let Err(error) = outcome.unwrap_or_else(|_| Err(Error::Failed(panicked.into()))) {
                threads.send(report(error));
            }
        })?;
        Ok(())
    }

    fn send(&self, report: ThreadReport) {
        let has_failed = !matches!(report, ThreadReport::Worker(Ok(())));
        // Report before stopping, so that the cause arrives ahead of the errors that the stop
        // provokes.
        let _ = self.reports.send(report);
        if has_failed {
            self.pipeline.request_stop();
        }
    }

    /// Starts the workers and the other threads, and then runs the monitor on this one.
    fn start(&self, prepared: Prepared) -> Result<(), Error> {
        let close_guard = Arc::new(CloseOnDrop(prepared.context.topics.clone()));
        for index in 0..self.pipeline.config.workers {
            let context = prepared.context.clone();
            let registry = prepared.registry.clone();
            let restorer = prepared.restorer.clone();
            let close_guard = close_guard.clone();
            let delivery = prepared.delivery.clone();
            let report = |error| ThreadReport::Worker(Err(error));
            self.spawn(&format!("lakekey-work-{index}"), report, move |threads| {
                let mut worker = connect::worker(
                    &threads.pipeline,
                    &threads.shared,
                    index,
                    context,
                    registry,
                    restorer,
                    delivery,
                )?;
                threads.send(ThreadReport::Worker(worker.run()));
                drop(close_guard);
                Ok(())
            })?;
        }
        let resolver = prepared.resolver;
        let period = self.shared.poll_period();
        drop(close_guard);
        let recorder = prepared.recorder.clone();
        self.spawn("lakekey-topics", ThreadReport::Failure, move |threads| {
            let follow = |log: &_| {
                recorder
                    .as_ref()
                    .map_or(Ok(()), |recorder| recorder.follow(log))
            };
            resolver.run(&threads.pipeline.stop, period, follow)
        })?;
        if self.pipeline.mode == Mode::Follow
            && let Some(topic) = self.pipeline.dead_letter_topic()
        {
            let letters = WaitingLetters {
                admin: prepared.output_monitor.admin.clone(),
                topic,
                input: self.pipeline.config.input.clone(),
                recorder: prepared.recorder,
                metrics: self.pipeline.metrics.clone(),
            };
            self.spawn("lakekey-letters", ThreadReport::Failure, move |threads| {
                letters.run(period, &threads.pipeline.stop);
                Ok(())
            })?;
        }
        monitor::run(
            &prepared.input_monitor,
            prepared.output_monitor,
            period,
            &self.pipeline.health,
            &self.pipeline.stop,
        )
    }
}

/// Collects the workers' outcomes. A client that hangs on closing is left behind.
fn supervise(pipeline: &Pipeline, inbox: &Receiver<ThreadReport>) -> Result<(), Error> {
    let mut awaited = pipeline.config.workers;
    let mut outcome = Ok(());
    let mut all_reported_at = None;
    loop {
        match inbox.recv_timeout(Duration::from_secs(1)) {
            Ok(ThreadReport::Worker(report)) => {
                outcome = outcome.and(report);
                awaited -= 1;
            }
            Ok(ThreadReport::Failure(error)) => outcome = outcome.and(Err(error)),
            Err(RecvTimeoutError::Disconnected) => return outcome,
            Err(RecvTimeoutError::Timeout) => {}
        }
        let now = Instant::now();
        let deadline = pipeline.stop.deadline();
        if awaited == 0 || (deadline.is_some() && pipeline.started.get().is_none()) {
            if now > *all_reported_at.get_or_insert(now) + CLOSING_TIME {
                return outcome;
            }
        } else if deadline.is_some_and(|deadline| now > deadline + CLOSING_TIME) {
            let late =
                "a worker did not finish within drain_timeout; what it held will be read again";
            return outcome.and(Err(Error::Failed(late.into())));
        }
    }
}
