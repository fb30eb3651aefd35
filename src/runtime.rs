//! The Tokio runtime for HTTP requests, timers and signals. Records never pass through it.

use std::io;

use tokio::runtime::{Builder, Runtime};

/// A runtime with one worker thread, which is enough for tasks that mostly wait.
pub(crate) fn new() -> io::Result<Runtime> {
    Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()
}

/// Runs `work` to its end on a new runtime. The calling thread must not be on a runtime already.
pub(crate) fn block_on<T>(work: impl Future<Output = T>) -> io::Result<T> {
    Ok(new()?.block_on(work))
}
