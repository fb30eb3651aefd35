//! Starts the threads of a pipeline, and waits for its workers.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use super::assemble::{self, Clients, Directories};
use super::preflight::{self, Prepared};
use super::topics::Topics;
use super::worker::Worker;
use super::{Commons, Pipeline, monitor};
use crate::config::{Guarantee, transactional_id};
use crate::error::Error;
use crate::kafka::{Consumer, Delivery, Producer};
use crate::registry::Registry;
use crate::time::{Backoff, SystemClock};

/// How long clients get to leave the group and close, once the work is safe.
const CLOSING_TIME: Duration = Duration::from_secs(3);

enum Report {
    /// A worker's outcome, sent before it closes its clients, which can hang.
    Worker(Result<(), Error>),
    /// Any other thread has failed.
    Failure(Error),
}

/// Runs until the pipeline is stopped, reaches its end or fails. Blocks, so it is not for the
/// runtime's threads.
pub(crate) fn run(pipeline: &Arc<Pipeline>, commons: &Arc<Commons>) -> Result<(), Error> {
    let (reports, inbox) = mpsc::channel();
    let threads = Threads {
        pipeline: pipeline.clone(),
        commons: commons.clone(),
        reports,
    };
    // Even the checks at start get a thread, so that no call into a client can outlast a stop.
    threads.spawn(
        "lakekey-monitor",
        Report::Failure,
        |threads| match preflight::prepare(&threads.pipeline, &threads.commons)? {
            Some(prepared) => threads.start(prepared),
            None => Ok(()),
        },
    )?;
    drop(threads);
    supervise(pipeline, &inbox)
}

/// The workers hold it, and the last to end lets the resolver go.
struct Working(Arc<Topics>);

impl Drop for Working {
    fn drop(&mut self) {
        self.0.close();
    }
}

#[derive(Clone)]
struct Threads {
    pipeline: Arc<Pipeline>,
    commons: Arc<Commons>,
    reports: Sender<Report>,
}

impl Threads {
    /// A failure or a panic of `work` stops the pipeline, and is reported for it.
    fn spawn(
        &self,
        name: &str,
        report: fn(Error) -> Report,
        work: impl FnOnce(&Self) -> Result<(), Error> + Send + 'static,
    ) -> Result<(), Error> {
        let (threads, span) = (self.clone(), tracing::Span::current());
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

    fn send(&self, report: Report) {
        let has_failed = !matches!(report, Report::Worker(Ok(())));
        // In this order, so that the cause comes before whatever the stop makes others report.
        let _ = self.reports.send(report);
        if has_failed {
            self.pipeline.request_stop();
        }
    }

    /// Starts the workers and the resolver, and then is the monitor.
    fn start(&self, prepared: Prepared) -> Result<(), Error> {
        let working = Arc::new(Working(prepared.directories.topics.clone()));
        for index in 0..self.pipeline.config.workers {
            let (directories, registry) = (prepared.directories.clone(), prepared.registry.clone());
            let (working, delivery) = (working.clone(), prepared.delivery.clone());
            let report = |error| Report::Worker(Err(error));
            self.spawn(&format!("lakekey-work-{index}"), report, move |threads| {
                let mut worker = connect(threads, index, directories, registry, delivery)?;
                threads.send(Report::Worker(worker.run()));
                drop(working);
                Ok(())
            })?;
        }
        let (resolver, period) = (prepared.resolver, self.commons.look_period());
        drop(working);
        self.spawn("lakekey-topics", Report::Failure, move |threads| {
            resolver.run(&threads.pipeline.stop, period)
        })?;
        let Pipeline { health, stop, .. } = &*self.pipeline;
        monitor::run(
            &prepared.input_monitor,
            prepared.output_monitor,
            period,
            health,
            stop,
        )
    }
}

fn connect(
    Threads {
        pipeline, commons, ..
    }: &Threads,
    index: usize,
    directories: Directories,
    registry: Registry,
    delivery: Delivery,
) -> Result<Worker<Producer>, Error> {
    let (kafka, output, group) = (
        &pipeline.config.kafka,
        &pipeline.config.output,
        pipeline.group(),
    );
    // Without a stable name, a random one keeps two instances of one file from fencing each other.
    let instance =
        (output.instance_id.clone()).unwrap_or_else(|| format!("{:016x}", fastrand::u64(..)));
    let delivery = Delivery {
        transactional_id: (output.guarantee == Guarantee::ExactlyOnce)
            .then(|| transactional_id(&group, &instance, index)),
        ..delivery
    };
    let share = commons.share();
    let kafka = &match share {
        Some(_) => kafka.with_long_polls(),
        None => kafka.clone(),
    };
    let clients = Clients {
        producer: Producer::new(kafka, delivery)?,
        consumer: Consumer::new(
            kafka,
            pipeline.input_side(),
            &group,
            index,
            &pipeline.input_topics(),
        )?,
        transaction_timeout: kafka.transaction_timeout(),
        schemas: Box::new(registry),
        clock: Box::new(SystemClock),
        backoff: Backoff::default(),
        share,
    };
    Ok(assemble::worker(pipeline, index, directories, clients))
}

/// Collects the workers' outcomes. A client that hangs on closing is left behind.
fn supervise(pipeline: &Pipeline, inbox: &Receiver<Report>) -> Result<(), Error> {
    let mut awaited = pipeline.config.workers;
    let mut outcome = Ok(());
    let mut all_reported_at = None;
    loop {
        match inbox.recv_timeout(Duration::from_secs(1)) {
            Ok(Report::Worker(report)) => {
                outcome = outcome.and(report);
                awaited -= 1;
            }
            Ok(Report::Failure(error)) => outcome = outcome.and(Err(error)),
            Err(RecvTimeoutError::Disconnected) => return outcome,
            Err(RecvTimeoutError::Timeout) => {}
        }
        let (now, deadline) = (Instant::now(), pipeline.stop.deadline());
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
