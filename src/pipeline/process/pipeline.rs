//! A pipeline's settings, and the state that its process can see.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use lakekey_core::enrich::{Rules, dead_letter};
use parking_lot::Mutex;

use super::identity::PipelineIdentity;
use super::worker_context::WorkerContext;
use crate::config::PipelineConfig;
use crate::error::Error;
use crate::kafka::Side;
use crate::pipeline::mode::Mode;
use crate::pipeline::replay::selection::Selection;
use crate::pipeline::state::StateRecorder;

/// A pipeline whose table has been read. Only this folder sees all of it, and gives the workers and
/// the other threads the parts that they need.
pub(crate) struct Pipeline {
    pub config: PipelineConfig,
    pub rules: Rules,
    identity: PipelineIdentity,
    /// Set when the checks at start have passed.
    pub(super) started: OnceLock<WorkerContext>,
    /// Set once the start has stored any state, so that the end of the run is stored too.
    pub(super) recorder: Mutex<Option<Arc<StateRecorder>>>,
}

impl Deref for Pipeline {
    type Target = PipelineIdentity;

    fn deref(&self) -> &PipelineIdentity {
        &self.identity
    }
}

impl Pipeline {
    /// Fails on a configuration that cannot run. Opens no connection.
    pub(crate) fn new(config: PipelineConfig, mode: Mode) -> Result<Arc<Self>, Error> {
        let identity = PipelineIdentity::new(&config, &config.table.hudi.version, mode);
        Self::with_identity(config, identity)
    }

    /// A replay of some of the dead letters.
    pub(crate) fn for_letters(
        config: PipelineConfig,
        mode: Mode,
        selection: Selection,
    ) -> Result<Arc<Self>, Error> {
        let mut identity = PipelineIdentity::new(&config, &config.table.hudi.version, mode);
        identity.selection = Arc::new(selection);
        Self::with_identity(config, identity)
    }

    pub(super) fn with_identity(
        config: PipelineConfig,
        identity: PipelineIdentity,
    ) -> Result<Arc<Self>, Error> {
        for rule in &config.table.enrich.mend {
            for remedy in rule.remedies() {
                identity
                    .metrics
                    .mended
                    .with_label_values(&[&rule.field, <&str>::from(remedy)]);
            }
        }
        Ok(Arc::new(Self {
            rules: config.table.rules()?,
            config,
            identity,
            started: OnceLock::new(),
            recorder: Mutex::default(),
        }))
    }

    /// At most how many records a bounded run has to read.
    pub(crate) fn backlog(&self) -> u64 {
        let end_offsets = self.started.get().and_then(|d| d.end_offsets.as_ref());
        end_offsets.map_or(0, |ends| ends.backlog())
    }

    /// For each dead letter that a replay skips: its origin, and the event that supersedes it.
    pub(crate) fn superseded(&self, limit: usize) -> Vec<[String; 2]> {
        self.started
            .get()
            .map_or_else(Vec::new, |found| found.superseded.list(limit))
    }

    pub(crate) fn input_side(&self) -> Side {
        match self.mode {
            Mode::Replay { .. } => Side::Output,
            Mode::Follow | Mode::UntilEnd => Side::Input,
        }
    }

    pub(crate) fn input_topics(&self) -> Vec<String> {
        match (self.mode, self.dead_letter_topic()) {
            (Mode::Replay { .. }, Some(topic)) => vec![topic],
            _ => self.config.input.topics.clone(),
        }
    }

    pub(crate) fn dead_letter_topic(&self) -> Option<String> {
        self.config
            .dead_letter
            .as_ref()
            .map(|config| config.topic.clone())
    }

    pub(crate) fn group(&self) -> String {
        match self.mode {
            Mode::Replay { .. } => dead_letter::replay_group(&self.config.input.group),
            Mode::Follow | Mode::UntilEnd => self.config.input.group.clone(),
        }
    }
}
