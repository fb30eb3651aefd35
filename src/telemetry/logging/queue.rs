//! A channel, bounded in bytes, to the one thread that may wait for standard error.
//!
//! tracing-appender does not fit: it bounds lines and not bytes, and its only flush ends the writer
//! and gives up after a second, even while the reader is still reading.

use std::io::{self, ErrorKind, Write};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use std::{mem, thread};

use parking_lot::{Condvar, Mutex, MutexGuard};

/// A line is dropped if this much is waiting already.
const MAX_BACKLOG_BYTES: usize = 4 << 20;
/// A progress bar's frame is dropped at this lower backlog, so that frames never crowd out lines.
const MAX_FRAME_BACKLOG_BYTES: usize = 64 << 10;
/// A flush ends when the reader has taken nothing for this long.
const STALL_TIMEOUT: Duration = Duration::from_secs(2);
/// The longest that a flush may take.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(10);
/// The pause before trying again, if the parent process made the descriptor non-blocking.
const RETRY_INTERVAL: Duration = Duration::from_millis(10);

pub(super) static STDERR: LazyLock<Queue> = LazyLock::new(|| {
    Queue::start(io::stderr(), |count| {
        tracing::error!(
            dropped = count,
            "log lines were dropped: standard error did not take them"
        );
    })
});

pub(super) struct Queue {
    sender: Sender<Vec<u8>>,
    shared: Arc<SharedBacklog>,
}

struct SharedBacklog {
    backlog: Mutex<Backlog>,
    emptied: Condvar,
}

struct Backlog {
    bytes: usize,
    dropped: u64,
    /// When the oldest text began to wait for the reader.
    waiting_since: Instant,
}

impl SharedBacklog {
    fn backlog(&self) -> MutexGuard<'_, Backlog> {
        self.backlog.lock()
    }
}

impl Queue {
    /// `report_dropped` is given the number of lost lines, once `out` has caught up.
    fn start(
        out: impl Write + Send + 'static,
        report_dropped: impl Fn(u64) + Send + 'static,
    ) -> Self {
        let (sender, receiver) = mpsc::channel();
        let shared = Arc::new(SharedBacklog {
            backlog: Mutex::new(Backlog {
                bytes: 0,
                dropped: 0,
                waiting_since: Instant::now(),
            }),
            emptied: Condvar::new(),
        });
        let of_thread = Arc::clone(&shared);
        // If the thread cannot start, all lines are lost, but the exit code still gives the
        // outcome.
        let _ = thread::Builder::new()
            .name("log".into())
            .spawn(move || drain(receiver, &of_thread, out, report_dropped));
        Self { sender, shared }
    }

    /// Never blocks. If the queue is full, the line is dropped and counted.
    pub(super) fn push_line(&self, line: &[u8]) {
        let mut backlog = self.shared.backlog();
        if !self.push(&mut backlog, line, MAX_BACKLOG_BYTES) {
            backlog.dropped += 1;
        }
    }

    /// Never blocks. If the queue is full, the frame is dropped silently.
    pub(super) fn push_frame(&self, frame: &[u8]) {
        self.push(&mut self.shared.backlog(), frame, MAX_FRAME_BACKLOG_BYTES);
    }

    fn push(&self, backlog: &mut Backlog, text: &[u8], limit: usize) -> bool {
        if backlog.bytes >= limit || self.sender.send(text.to_vec()).is_err() {
            return false;
        }
        if backlog.bytes == 0 {
            backlog.waiting_since = Instant::now();
        }
        backlog.bytes += text.len();
        true
    }

    /// Waits until everything is written, the reader stalls or the time is up.
    pub(super) fn flush(&self) {
        self.flush_by(Instant::now() + FLUSH_TIMEOUT);
    }

    /// Flushes to make room for what `push` adds, and flushes that, within the time of one flush.
    pub(super) fn finish_with(&self, push: impl FnOnce()) {
        let deadline = Instant::now() + FLUSH_TIMEOUT;
        self.flush_by(deadline);
        push();
        self.flush_by(deadline);
    }

    fn flush_by(&self, deadline: Instant) {
        let mut backlog = self.shared.backlog();
        while backlog.bytes > 0 {
            let until = deadline.min(backlog.waiting_since + STALL_TIMEOUT);
            let Some(left) = until.checked_duration_since(Instant::now()) else {
                return;
            };
            self.shared.emptied.wait_for(&mut backlog, left);
        }
    }
}

fn drain(
    texts: Receiver<Vec<u8>>,
    shared: &SharedBacklog,
    mut out: impl Write,
    report: impl Fn(u64),
) {
    for text in texts {
        let written = write_with_retries(&mut out, &text);
        let mut backlog = shared.backlog();
        backlog.waiting_since = Instant::now();
        if written.is_err() {
            backlog.dropped += 1;
        } else if backlog.dropped > 0 && backlog.bytes == text.len() {
            // The report is queued while `text` still counts, so that a flush waits for it too.
            let count = mem::take(&mut backlog.dropped);
            drop(backlog);
            report(count);
            backlog = shared.backlog();
        }
        backlog.bytes -= text.len();
        if backlog.bytes == 0 {
            shared.emptied.notify_all();
        }
    }
}

fn write_with_retries(out: &mut impl Write, mut text: &[u8]) -> io::Result<()> {
    while !text.is_empty() {
        match out.write(text) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(count) => text = &text[count..],
            Err(error) => match error.kind() {
                ErrorKind::WouldBlock | ErrorKind::Interrupted => thread::sleep(RETRY_INTERVAL),
                _ => return Err(error),
            },
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn a_stalled_reader_costs_bounded_memory_and_is_told_what_it_missed() {
        const LINES: usize = 10_000;
        let (mut reader, writer) = io::pipe().unwrap();
        let (report, reports) = mpsc::channel();
        let queue = Queue::start(writer, move |count| report.send(count).unwrap());
        let line = [b'x'; 1024];
        for _ in 0..LINES {
            queue.push_line(&line);
            assert!(queue.shared.backlog().bytes <= MAX_BACKLOG_BYTES);
        }
        queue.flush();
        assert!(reports.try_recv().is_err());

        drop(queue);
        let written = reader.read_to_end(&mut Vec::new()).unwrap() / line.len();
        assert!(written >= MAX_BACKLOG_BYTES / line.len());
        assert_eq!(Vec::from_iter(reports), [(LINES - written) as u64]);
    }

    /// Takes one byte at a time, and only at every second try.
    struct Slow(Sender<u8>, bool);

    impl Write for Slow {
        fn write(&mut self, text: &[u8]) -> io::Result<usize> {
            self.1 = !self.1;
            if self.1 {
                return Err(ErrorKind::WouldBlock.into());
            }
            self.0.send(text[0]).unwrap();
            Ok(1)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn a_flush_outlasts_the_stall_timeout_while_the_reader_reads() {
        let lines = (STALL_TIMEOUT.div_duration_f32(RETRY_INTERVAL) * 0.6) as usize;
        let (taken, bytes) = mpsc::channel();
        let queue = Queue::start(Slow(taken, false), |count| panic!("dropped {count}"));
        (0..lines).for_each(|_| queue.push_line(b"a\n"));
        queue.finish_with(|| queue.push_line(b"end"));
        let text: String = bytes.try_iter().map(char::from).collect();
        assert_eq!(text, "a\n".repeat(lines) + "end");
    }
}
