//! Owners for the librdkafka handles that the safe wrapper keeps private.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_int};
use std::ptr::NonNull;
use std::time::Duration;

use rdkafka::bindings as sys;
use rdkafka::error::RDKafkaErrorCode;

/// A queue handle. Its owner must drop it before the client it came from.
pub(super) struct Queue(NonNull<sys::rd_kafka_queue_t>);

// SAFETY: librdkafka's handles may be used from any thread.
unsafe impl Send for Queue {}

impl Queue {
    /// # Safety
    /// `queue` is null or a handle that the caller owns.
    pub(super) unsafe fn own(queue: *mut sys::rd_kafka_queue_t) -> Option<Self> {
        NonNull::new(queue).map(Self)
    }

    pub(super) fn ptr(&self) -> *mut sys::rd_kafka_queue_t {
        self.0.as_ptr()
    }

    /// Returns as soon as there is an event.
    pub(super) fn poll(&self, wait: Duration) -> Option<Event> {
        // SAFETY: the queue is live, and the event returned is ours.
        NonNull::new(unsafe { sys::rd_kafka_queue_poll(self.ptr(), millis(wait)) }).map(Event)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: we own the handle.
        unsafe { sys::rd_kafka_queue_destroy(self.ptr()) }
    }
}

/// An event taken from a [`Queue`].
pub(super) struct Event(NonNull<sys::rd_kafka_event_t>);

impl Event {
    pub(super) fn ptr(&self) -> *mut sys::rd_kafka_event_t {
        self.0.as_ptr()
    }

    pub(super) fn kind(&self) -> c_int {
        // SAFETY: the event is live.
        unsafe { sys::rd_kafka_event_type(self.ptr()) }
    }

    pub(super) fn code(&self) -> RDKafkaErrorCode {
        // SAFETY: the event is live.
        unsafe { sys::rd_kafka_event_error(self.ptr()) }.into()
    }

    pub(super) fn reason(&self) -> Cow<'_, str> {
        // SAFETY: the string lives as long as the event.
        unsafe { text(sys::rd_kafka_event_error_string(self.ptr())) }
    }

    /// The level, facility and text, if this is a log line.
    pub(super) fn log(&self) -> Option<(c_int, Cow<'_, str>, Cow<'_, str>)> {
        let mut facility = std::ptr::null();
        let mut line = std::ptr::null();
        let mut level = 0;
        // SAFETY: on success both strings are set, and live as long as the event.
        unsafe {
            (sys::rd_kafka_event_log(self.ptr(), &mut facility, &mut line, &mut level) == 0)
                .then(|| (level, text(facility), text(line)))
        }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: we own the event.
        unsafe { sys::rd_kafka_event_destroy(self.ptr()) }
    }
}

/// Rounds up, so that a short wait does not become a spin.
pub(super) fn millis(wait: Duration) -> c_int {
    wait.as_micros()
        .div_ceil(1000)
        .try_into()
        .unwrap_or(c_int::MAX)
}

/// # Safety
/// `string` is null, or NUL-terminated and live for `'a`.
pub(super) unsafe fn text<'a>(string: *const c_char) -> Cow<'a, str> {
    if string.is_null() {
        return Cow::Borrowed("");
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(string) }.to_string_lossy()
}
