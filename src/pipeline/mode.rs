//! What a run reads, and when it ends.

use std::time::Duration;

/// The longest outage that a replay waits out.
const REPLAY_OUTAGE_LIMIT: Duration = Duration::from_secs(30);

/// What to read, and for how long.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// The input, until stopped.
    Follow,
    /// The input, up to the end offsets that it has at the start.
    UntilEnd,
    /// The dead letters, up to the end offsets that their topic has at the start.
    Replay { includes_superseded: bool },
}

impl Mode {
    pub(crate) fn is_replay(self) -> bool {
        matches!(self, Self::Replay { .. })
    }

    /// How long an outage may last before the run fails. Only a replay has a limit.
    pub(super) fn gives_up_after(self) -> Option<Duration> {
        self.is_replay().then_some(REPLAY_OUTAGE_LIMIT)
    }
}
