//! Draws a progress bar through the queue, since a terminal stalls too: on Ctrl-S, or a dead link.

use std::io;
use std::sync::OnceLock;

use console::Term;
use indicatif::{ProgressBar, ProgressDrawTarget, TermLike, WeakProgressBar};
use parking_lot::Mutex;

use super::queue::STDERR;

const FRAMES_A_SECOND: u8 = 20;

static BAR: OnceLock<WeakProgressBar> = OnceLock::new();

/// Makes log lines scroll above `bar`, and draws the bar through the queue so that it never blocks.
pub(crate) fn keep_clear_of(bar: &ProgressBar) {
    if !bar.is_hidden() {
        let frame = Box::new(Frame::default());
        bar.set_draw_target(ProgressDrawTarget::term_like_with_hz(
            frame,
            FRAMES_A_SECOND,
        ));
        BAR.get_or_init(|| bar.downgrade());
    }
}

/// Runs `write` with the bar off the screen.
pub(super) fn suspend(write: impl FnOnce()) {
    match BAR.get().and_then(WeakProgressBar::upgrade) {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

/// Collects one drawing of the bar, so that it is written or skipped whole.
#[derive(Debug, Default)]
struct Frame(Mutex<String>);

impl Frame {
    fn move_cursor(&self, cells: usize, direction: char) -> io::Result<()> {
        match cells {
            // A terminal takes 0 for 1.
            0 => Ok(()),
            _ => self.write_str(&format!("\x1b[{cells}{direction}")),
        }
    }
}

impl TermLike for Frame {
    fn width(&self) -> u16 {
        Term::stderr().size().1
    }

    fn move_cursor_up(&self, cells: usize) -> io::Result<()> {
        self.move_cursor(cells, 'A')
    }

    fn move_cursor_down(&self, cells: usize) -> io::Result<()> {
        self.move_cursor(cells, 'B')
    }

    fn move_cursor_right(&self, cells: usize) -> io::Result<()> {
        self.move_cursor(cells, 'C')
    }

    fn move_cursor_left(&self, cells: usize) -> io::Result<()> {
        self.move_cursor(cells, 'D')
    }

    fn write_line(&self, line: &str) -> io::Result<()> {
        self.write_str(&format!("{line}\n"))
    }

    fn write_str(&self, text: &str) -> io::Result<()> {
        *self.0.lock() += text;
        Ok(())
    }

    fn clear_line(&self) -> io::Result<()> {
        self.write_str("\r\x1b[2K")
    }

    fn flush(&self) -> io::Result<()> {
        let mut frame = self.0.lock();
        STDERR.push_frame(frame.as_bytes());
        frame.clear();
        Ok(())
    }
}
