//! SIGINT and SIGTERM.

use tokio::runtime::Handle;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::JoinHandle;

use crate::error::Error;

/// Catches both signals, so that they do not end the process.
pub(super) struct Signals(Signal, Signal);

impl Signals {
    pub(super) fn catch(runtime: &Handle) -> Result<Self, Error> {
        let _inside = runtime.enter();
        Ok(Self(
            signal(SignalKind::terminate())?,
            signal(SignalKind::interrupt())?,
        ))
    }

    pub(super) async fn next(&mut self) {
        tokio::select! { _ = self.0.recv() => {}, _ = self.1.recv() => {} }
    }
}

/// A flag that the first signal sets, for the commands that have nothing to drain.
pub(super) struct Interrupt(JoinHandle<()>);

impl Interrupt {
    pub(super) fn watch(runtime: &Handle) -> Result<Self, Error> {
        let mut signals = Signals::catch(runtime)?;
        Ok(Self(runtime.spawn(async move { signals.next().await })))
    }

    pub(super) fn is_set(&self) -> bool {
        self.0.is_finished()
    }

    pub(super) fn wait(self, runtime: &Handle) {
        let _ = runtime.block_on(self.0);
    }
}
