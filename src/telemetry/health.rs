//! Liveness and readiness. Each change of an outage is logged and exported here, so the log, the
//! metric and the probe cannot disagree.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use strum::IntoEnumIterator;

use super::metrics::{Cause, Metrics};
use crate::kafka::KafkaError;

/// Longer than all the bounded calls that one turn of a worker's loop can make.
const STUCK_AFTER: Duration = Duration::from_secs(120);
const REMINDER_PERIOD: Duration = Duration::from_secs(60);

/// Who reports an outage.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reporter {
    /// The checks at start, and the periodic ones after it.
    Monitor,
    Worker(usize),
}

/// A failure outside lakekey that the pipeline is waiting out.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Outage {
    pub cause: Cause,
    pub message: String,
}

impl From<KafkaError> for Outage {
    fn from(error: KafkaError) -> Self {
        let cause = match error {
            KafkaError::Denied(_) => Cause::Credentials,
            KafkaError::Transient(_) | KafkaError::Fatal(_) => Cause::Broker,
        };
        let message = error.to_string();
        Self { cause, message }
    }
}

#[derive(Default, Clone, Copy)]
struct WorkerState {
    last_beat: Option<Instant>,
    has_joined: bool,
}

struct HealthState {
    workers: Vec<WorkerState>,
    /// Each outage, with the time at which it was last logged.
    outages: BTreeMap<Reporter, (Outage, Instant)>,
    is_stopping: bool,
    awaits_input: bool,
    end: Option<PipelineEnd>,
}

enum PipelineEnd {
    Finished,
    /// Holds the message that the probes show.
    Failed(String),
}

/// The pipelines of a process, to which more can be added while it runs.
pub(crate) type Roster = Arc<Mutex<Vec<Arc<Health>>>>;

/// The state behind `/healthz` and `/readyz`.
pub(crate) struct Health {
    /// The pipeline's name.
    pub name: String,
    pub metrics: Metrics,
    state: Mutex<HealthState>,
}

impl Health {
    pub(crate) fn new(name: &str, workers: usize, metrics: &Metrics) -> Self {
        let workers = vec![WorkerState::default(); workers];
        let state = HealthState {
            workers,
            outages: BTreeMap::new(),
            is_stopping: false,
            awaits_input: false,
            end: None,
        };
        Self {
            name: name.into(),
            state: Mutex::new(state),
            metrics: metrics.clone(),
        }
    }

    /// Records a heartbeat of a worker's loop.
    pub(crate) fn beat(&self, worker: usize, has_joined: bool) {
        let mut state = self.state.lock();
        state.workers[worker] = WorkerState {
            last_beat: Some(Instant::now()),
            has_joined,
        };
        self.export(&state);
    }

    /// Replaces the outage that `reporter` last reported. `None` clears it.
    pub(crate) fn report(&self, reporter: Reporter, outage: Option<Outage>) {
        let mut state = self.state.lock();
        match (state.outages.remove(&reporter), outage) {
            (None, None) => return,
            (Some((old, _)), None) => {
                tracing::info!(cause = old.cause.as_str(), "the outage is over")
            }
            (Some((old, logged)), Some(new))
                if old.cause == new.cause && logged.elapsed() < REMINDER_PERIOD =>
            {
                state.outages.insert(reporter, (new, logged));
            }
            (_, Some(new)) => {
                tracing::warn!(
                    cause = new.cause.as_str(),
                    "waiting out an outage: {}",
                    new.message
                );
                state.outages.insert(reporter, (new, Instant::now()));
            }
        }
        self.export(&state);
    }

    /// Notes that an input topic does not exist yet, which is no fault. `None` ends the wait.
    pub(crate) fn await_input(&self, topic: Option<&str>) {
        let mut state = self.state.lock();
        if let Some(topic) = topic.filter(|_| !state.awaits_input) {
            tracing::warn!("the input topic {topic} does not exist; waiting for it");
            state.outages.clear();
        }
        state.awaits_input = topic.is_some();
        self.metrics.awaits_input.set(state.awaits_input.into());
        self.export(&state);
    }

    pub(crate) fn stopping(&self) {
        let mut state = self.state.lock();
        state.is_stopping = true;
        self.export(&state);
    }

    /// Marks the pipeline as ended. The process may go on to run other pipelines.
    pub(crate) fn ended(&self, error: Option<String>) {
        let mut state = self.state.lock();
        self.metrics.failed.set(error.is_some().into());
        let on_one_line = |text: String| text.split_whitespace().collect::<Vec<_>>().join(" ");
        state.end = Some(match error {
            Some(why) => PipelineEnd::Failed(format!("stopped: {}", on_one_line(why))),
            None => PipelineEnd::Finished,
        });
        state.outages.clear();
        self.export(&state);
    }

    pub(crate) fn failure(&self) -> Option<String> {
        match &self.state.lock().end {
            Some(PipelineEnd::Failed(why)) => Some(why.clone()),
            _ => None,
        }
    }

    /// Fails only when a worker's loop is stuck, since a restart fixes nothing else.
    pub(crate) fn liveness(&self, now: Instant) -> Result<(), String> {
        let is_stuck = |w: &WorkerState| w.last_beat.is_some_and(|beat| now > beat + STUCK_AFTER);
        let state = self.state.lock();
        match state.workers.iter().position(is_stuck) {
            Some(worker) if state.end.is_none() => Err(format!("worker {worker} is stuck")),
            _ => Ok(()),
        }
    }

    pub(crate) fn readiness(&self) -> Result<(), String> {
        let state = self.state.lock();
        match state.obstacle() {
            Some(obstacle) => Err(obstacle.into()),
            None => Ok(()),
        }
    }

    /// The message of a current outage.
    pub(crate) fn outage(&self) -> Option<String> {
        self.state
            .lock()
            .outages
            .values()
            .next()
            .map(|(outage, _)| outage.message.clone())
    }

    fn export(&self, state: &HealthState) {
        self.metrics.ready.set(state.obstacle().is_none().into());
        for cause in Cause::iter() {
            let applies = state
                .outages
                .values()
                .any(|(outage, _)| outage.cause == cause);
            self.metrics
                .outage
                .with_label_values(&[cause.as_str()])
                .set(applies.into());
        }
    }
}

impl HealthState {
    /// Why the pipeline is not ready, if it is not.
    fn obstacle(&self) -> Option<&str> {
        match &self.end {
            Some(PipelineEnd::Failed(why)) => return Some(why),
            Some(PipelineEnd::Finished) => return Some("finished"),
            None if self.is_stopping => return Some("stopping"),
            None => {}
        }
        match self.outages.values().next() {
            Some((outage, _)) => Some(&outage.message),
            None if self.awaits_input || self.workers.iter().all(|worker| worker.has_joined) => {
                None
            }
            None => Some("joining the consumer group"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outage_fails_readiness_but_only_a_silent_loop_fails_liveness() {
        let metrics = Metrics::new("p", "1.1.1");
        let health = Health::new("p", 1, &metrics);
        assert_eq!(health.readiness(), Err("joining the consumer group".into()));
        health.beat(0, true);
        assert_eq!((health.readiness(), metrics.ready.get()), (Ok(()), 1));

        health.report(
            Reporter::Monitor,
            Some(KafkaError::transient("no brokers").into()),
        );
        assert_eq!(
            (health.readiness(), metrics.ready.get()),
            (Err("no brokers".into()), 0)
        );
        assert_eq!(metrics.outage.with_label_values(&["broker"]).get(), 1);
        assert_eq!(health.liveness(Instant::now()), Ok(()));
        assert!(health.liveness(Instant::now() + 2 * STUCK_AFTER).is_err());

        health.report(Reporter::Monitor, None);
        assert_eq!(health.readiness(), Ok(()));

        health.ended(Some("a\nconflict".into()));
        assert_eq!(health.readiness(), Err("stopped: a conflict".into()));
        assert_eq!(health.liveness(Instant::now() + 2 * STUCK_AFTER), Ok(()));
    }
}
