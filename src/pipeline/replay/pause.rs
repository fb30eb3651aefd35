//! Keeps a pipeline and a replay of its dead letters from writing at the same time.
//!
//! A replay can skip a superseded dead letter only if it has seen the newer event. So it asks the
//! pipeline to pause, and each partition's owner confirms by committing the pause's id with its
//! offset. The committed offsets then say exactly what is delivered, and every other record will
//! be written after the replayed ones.

use parking_lot::Mutex;

use crate::contract::state::Pause;
use crate::error::Error;
use crate::kafka::{Commits, Partition};
use crate::pipeline::checkpoint::Checkpoint;

/// How long a pause lasts unless the replay renews it.
pub(crate) const LEASE_MS: i64 = 30_000;
/// A replay writes nothing this close to the lease's end, since the pipeline's clock may differ.
const MARGIN_MS: i64 = 5_000;

/// The pause as this process last read or wrote it.
#[derive(Default)]
pub(crate) struct KnownPause(Mutex<Pause>);

impl KnownPause {
    pub(crate) fn get(&self) -> Pause {
        *self.0.lock()
    }

    pub(crate) fn set(&self, pause: Pause) {
        *self.0.lock() = pause;
    }

    /// The pause's id, unless its lease has expired.
    pub(crate) fn in_force(&self, now_ms: i64) -> Option<u32> {
        let Pause { id, until_ms } = self.get();
        (now_ms < until_ms).then_some(id)
    }

    /// Whether a replay obtained a pause whose lease has expired or is about to.
    pub(crate) fn has_lapsed(&self, now_ms: i64) -> bool {
        self.get() != Pause::default() && self.in_force(now_ms + MARGIN_MS).is_none()
    }
}

/// Whether the owner of every partition has confirmed the pause `id`.
pub(crate) fn is_kept(id: u32, partitions: &[Partition], commits: &Commits) -> Result<bool, Error> {
    for partition in partitions {
        let checkpoint = commits.get(partition).map(Checkpoint::read).transpose()?;
        if checkpoint.and_then(|checkpoint| checkpoint.paused_for) != Some(id) {
            return Ok(false);
        }
    }
    Ok(true)
}
