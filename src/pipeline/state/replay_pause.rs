//! Passes a replay's request for a pause through the contract topic, to the running pipeline.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use super::group::GroupState;
use crate::config::PipelineConfig;
use crate::contract::ContractStore;
use crate::contract::claims::{ClaimLog, Entry};
use crate::contract::state::{self, Pause, Progress};
use crate::error::Error;
use crate::kafka::{Admin, KafkaError};
use crate::pipeline::replay::pause::{self, KnownPause, LEASE_MS};
use crate::pipeline::stop::Stop;
use crate::time::now_ms;

/// How long an instance that has stored its start gets to join its group.
const JOIN_TIME: Duration = Duration::from_secs(6);
const POLL_PERIOD: Duration = Duration::from_millis(200);

/// One run's side of the pause: a replay requests it, and any other run obeys it.
pub(crate) struct ReplayPause<'a> {
    pub(super) config: &'a PipelineConfig,
    pub(super) is_replay: bool,
    pub(super) store: ContractStore<'a>,
    /// The pause as this run's workers see it.
    pub(super) known: &'a KnownPause,
}

impl<'a> ReplayPause<'a> {
    /// Runs `work` while the pipeline is paused, for a command that has no workers. `work` must write
    /// nothing once the pause has lapsed.
    pub(crate) fn during<T>(
        config: &PipelineConfig,
        store: ContractStore<'a>,
        input: &Admin,
        stop: &Stop,
        work: impl FnOnce(&KnownPause) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let known = &KnownPause::default();
        let pause = &ReplayPause {
            config,
            is_replay: true,
            store,
            known,
        };
        let outcome = pause
            .acquire(input, stop)
            .map_err(Error::from)
            .and_then(|()| {
                let (is_working, ended) = mpsc::channel::<()>();
                thread::scope(|scope| {
                    scope.spawn(move || {
                        while ended.recv_timeout(POLL_PERIOD) == Err(RecvTimeoutError::Timeout) {
                            // If this keeps failing, the pause lapses.
                            let _ = pause.renew();
                        }
                    });
                    let _is_working = is_working;
                    work(known)
                })
            });
        // A pause that is not ended runs out by itself.
        let _ = pause
            .store
            .write(&Vec::from_iter(pause.release()), &mut None);
        outcome
    }

    fn names(&self) -> [&str; 2] {
        [&self.config.input.group, &self.config.output.topic]
    }

    /// Hands the stored pause to the workers.
    pub(super) fn update(&self, log: &ClaimLog) -> Result<(), Error> {
        let stored: Pause = log.state(&self.names())?.unwrap_or_default();
        let known = self.known.get();
        // Replays can share a pause. Each needs to learn only that another has ended it.
        let applies = !self.is_replay || (stored.id == known.id && stored.until_ms == 0);
        if applies && stored != known {
            if !self.is_replay && stored.id != known.id && stored.until_ms > now_ms() {
                tracing::info!("pausing while dead letters are replayed");
            }
            self.known.set(stored);
        }
        Ok(())
    }

    fn request(&self, id: u32) -> Result<(), KafkaError> {
        let until_ms = now_ms() + LEASE_MS;
        let pause = Pause { id, until_ms };
        self.store
            .write(&[state::note(&self.names(), pause)], &mut None)?;
        self.known.set(pause);
        Ok(())
    }

    /// Extends the pause's lease once a third of it has passed.
    pub(super) fn renew(&self) -> Result<(), KafkaError> {
        let pause = self.known.get();
        let now_ms = now_ms();
        let is_held = pause != Pause::default() && !self.known.has_lapsed(now_ms);
        if is_held && pause.until_ms - now_ms < LEASE_MS * 2 / 3 {
            self.request(pause.id)?;
        }
        Ok(())
    }

    /// The entry that ends the pause, if this run is a replay that holds one.
    pub(super) fn release(&self) -> Option<Entry> {
        let pause = self.known.get();
        if !self.is_replay || pause.until_ms <= 0 {
            return None;
        }
        Some(state::note(
            &self.names(),
            Pause {
                until_ms: 0,
                ..pause
            },
        ))
    }

    /// Requests a pause, and returns once no instance of the pipeline writes. `admin` is for the
    /// cluster of the pipeline's group.
    pub fn acquire(&self, admin: &Admin, stop: &Stop) -> Result<(), KafkaError> {
        let input = &self.config.input;
        let running: Option<Pause> = self.store.read()?.state(&self.names())?;
        let id = match running {
            Some(pause) if pause.until_ms > now_ms() => pause.id,
            _ => fastrand::u32(1..),
        };
        self.request(id)?;
        let may_be_starting = self.may_be_starting()?;
        let asked_at = Instant::now();
        let limit = self.config.kafka.safe_session() + Duration::from_secs(20);
        let mut group = None;
        loop {
            if admin.has_members(&input.group) {
                let group = match &mut group {
                    Some(group) => group,
                    none => none.insert(GroupState::read(admin, &input.group, &input.topics)?),
                };
                group.refresh()?;
                if pause::is_kept(id, &group.partitions(), &group.commits())? {
                    return Ok(());
                }
            } else if !may_be_starting || asked_at.elapsed() > JOIN_TIME {
                return Ok(());
            }
            if asked_at.elapsed() > limit || !stop.sleep(POLL_PERIOD) {
                let why = "the running pipeline has not paused, so nothing was \
                           sent; see that every instance is ready and of this release, or stop them";
                return Err(Error::Failed(why.into()).into());
            }
            self.renew()?;
        }
    }

    /// An instance stores its start and then looks for a pause, and a replay stores its pause and
    /// then looks for a start. So at least one of them sees the other.
    fn may_be_starting(&self) -> Result<bool, KafkaError> {
        let input = &self.config.input;
        let log = self.store.read()?;
        let mut is_unfinished = false;
        for topic in &input.topics {
            let progress: Option<Progress> = log.state(&[&input.group, topic])?;
            is_unfinished |= progress.is_some_and(|progress| !progress.is_final);
        }
        Ok(is_unfinished)
    }
}
