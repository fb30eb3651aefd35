//! One flow from input topics to output topics: its workers, and the threads beside them.

mod assemble;
mod budget;
mod commit;
mod commons;
mod dispatch;
mod findings;
mod input;
mod lags;
mod ledger;
mod member;
mod monitor;
mod output;
mod output_schemas;
mod preflight;
#[cfg(test)]
mod simulation;
mod status;
mod stop;
mod superseded;
mod supervisor;
mod topics;
mod wait;
mod worker;

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use lakekey_core::enrich::{Rules, dead_letter};

use crate::config::PipelineConfig;
use crate::error::Error;
use crate::kafka::Side;
use crate::telemetry::health::Health;
use crate::telemetry::metrics::Metrics;
use assemble::Directories;
pub(crate) use commons::Commons;
#[cfg(test)]
use input::Checkpoint;
pub(crate) use input::{Beginning, Starter, Unreplayed};
pub(crate) use member::Member;
use member::Presence;
pub(crate) use preflight::missing_topic;
use stop::Stop;
pub(crate) use supervisor::run;

/// The longest outage that a replay waits out.
const REPLAY_PATIENCE: Duration = Duration::from_secs(30);

/// What to read, and for how long.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// The input, until stopped.
    Follow,
    /// The input, up to the end offsets that it has at the start.
    UntilEnd,
    /// Likewise the dead letters.
    Replay { includes_superseded: bool },
}

impl Mode {
    pub(crate) fn is_replay(self) -> bool {
        matches!(self, Self::Replay { .. })
    }

    /// A replay always ends. Other runs wait out an outage of any length.
    fn gives_up_after(self) -> Option<Duration> {
        self.is_replay().then_some(REPLAY_PATIENCE)
    }
}

/// The settings and the public state of a run. Only the checks at start and the supervisor read
/// all of it; they give each part what it needs.
pub(crate) struct Pipeline {
    pub config: PipelineConfig,
    pub rules: Rules,
    pub mode: Mode,
    pub metrics: Metrics,
    pub health: Arc<Health>,
    pub stop: Arc<Stop>,
    /// Set when the checks at start have passed, with what they found.
    started: OnceLock<Directories>,
}

impl Pipeline {
    /// Fails on a configuration that cannot run. Talks to nothing.
    pub(crate) fn new(config: PipelineConfig, mode: Mode) -> Result<Arc<Self>, Error> {
        let presence = Presence::new(&config, &config.table.hudi.version);
        Self::with_presence(config, mode, presence)
    }

    fn with_presence(
        config: PipelineConfig,
        mode: Mode,
        presence: Presence,
    ) -> Result<Arc<Self>, Error> {
        let Presence {
            metrics,
            health,
            stop,
        } = presence;
        Ok(Arc::new(Self {
            rules: config.table.rules()?,
            stop,
            config,
            mode,
            metrics,
            health,
            started: OnceLock::new(),
        }))
    }

    /// Asks the workers to drain, commit and end, within `drain_timeout`.
    pub(crate) fn request_stop(&self) {
        self.stop.request(Instant::now());
    }

    /// At most how many records a bounded run has to read.
    pub(crate) fn backlog(&self) -> u64 {
        let end_offsets = self.started.get().and_then(|d| d.end_offsets.as_ref());
        end_offsets.map_or(0, |ends| ends.backlog())
    }

    /// Where each letter that a replay passes over came from, and what wins over it.
    pub(crate) fn superseded(&self) -> Vec<[String; 2]> {
        (self.started.get()).map_or_else(Vec::new, |found| found.superseded.list())
    }

    fn input_side(&self) -> Side {
        match self.mode {
            Mode::Replay { .. } => Side::Output,
            Mode::Follow | Mode::UntilEnd => Side::Input,
        }
    }

    fn input_topics(&self) -> Vec<String> {
        match (self.mode, self.dead_letter_topic()) {
            (Mode::Replay { .. }, Some(topic)) => vec![topic],
            _ => self.config.input.topics.clone(),
        }
    }

    fn dead_letter_topic(&self) -> Option<String> {
        (self.config.dead_letter.as_ref()).map(|config| config.topic.clone())
    }

    fn group(&self) -> String {
        match self.mode {
            Mode::Replay { .. } => dead_letter::replay_group(&self.config.input.group),
            Mode::Follow | Mode::UntilEnd => self.config.input.group.clone(),
        }
    }
}
