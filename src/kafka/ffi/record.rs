//! A consumed record and its headers, borrowed from librdkafka. Header names are treated as bytes.

use std::borrow::Cow;
use std::ffi::{CStr, c_void};
use std::ptr::{self, NonNull};

use lakekey_core::enrich::{self, Message};
use lakekey_core::table::Origin;
use rdkafka::bindings as sys;
use rdkafka::message::BorrowedMessage;
use rdkafka::types::RDKafkaRespErr;

use super::handles;
use crate::kafka::types::InputRecord;

/// A record that a consumer still owns.
#[derive(Clone, Copy)]
pub(crate) struct Record<'a> {
    message: &'a sys::rd_kafka_message_t,
    /// Holds the key and the value. It is `message`, unless they were replaced.
    body: &'a sys::rd_kafka_message_t,
    /// Null if there are none, or if they are unreadable.
    headers: *const sys::rd_kafka_headers_t,
    has_unreadable_headers: bool,
}

impl<'a> Record<'a> {
    /// # Safety
    /// `message` is a consumed message with a topic, live for `'a`.
    pub(super) unsafe fn new(message: *const sys::rd_kafka_message_t) -> Self {
        let mut headers = ptr::null_mut();
        // SAFETY: the caller's promise. The message keeps the parsed headers.
        let parsed = unsafe { sys::rd_kafka_message_headers(message, &mut headers) };
        // SAFETY: the caller's promise.
        let message = unsafe { &*message };
        let has_unreadable_headers = !matches!(
            parsed,
            RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR | RDKafkaRespErr::RD_KAFKA_RESP_ERR__NOENT
        );
        Self {
            message,
            body: message,
            headers,
            has_unreadable_headers,
        }
    }

    pub(crate) fn of(message: &'a BorrowedMessage<'_>) -> Self {
        // SAFETY: the borrow keeps the message live.
        unsafe { Self::new(message.ptr()) }
    }

    /// Replaces the key, the value and the headers, and keeps the offset and the timestamp.
    pub(crate) fn with_contents(self, contents: &'a RecordContents) -> Self {
        Self {
            message: self.message,
            body: &contents.body,
            headers: contents.headers.ptr(),
            has_unreadable_headers: false,
        }
    }

    pub(crate) fn topic(&self) -> Cow<'a, str> {
        // SAFETY: the message holds its topic, and so its name.
        unsafe { handles::text(sys::rd_kafka_topic_name(self.message.rkt)) }
    }

    pub(crate) fn partition(&self) -> i32 {
        self.message.partition
    }

    /// The record's position. The caller passes the topic's name, which is slower to get here.
    pub(crate) fn origin<'t>(&self, topic: &'t str) -> Origin<'t> {
        Origin {
            topic,
            partition: self.message.partition,
            offset: self.message.offset,
        }
    }

    pub(crate) fn key(&self) -> Option<&'a [u8]> {
        // SAFETY: the message holds these bytes.
        unsafe { bytes(self.body.key, self.body.key_len) }
    }

    /// `None` for a tombstone, which differs from an empty value.
    pub(crate) fn value(&self) -> Option<&'a [u8]> {
        // SAFETY: the message holds these bytes.
        unsafe { bytes(self.body.payload, self.body.len) }
    }

    /// The names and values of its headers, in order.
    pub(crate) fn all_headers(&self) -> impl Iterator<Item = Header<'a>> {
        // SAFETY: the message holds the headers.
        unsafe { entries(self.headers) }
    }

    pub(crate) fn timestamp_ms(&self) -> Option<i64> {
        // SAFETY: the message is live, and the pointer for the timestamp's type may be null.
        let timestamp = unsafe { sys::rd_kafka_message_timestamp(self.message, ptr::null_mut()) };
        (timestamp >= 0).then_some(timestamp)
    }
}

impl InputRecord for Record<'_> {
    fn offset(&self) -> i64 {
        self.message.offset
    }

    fn has_unreadable_headers(&self) -> bool {
        self.has_unreadable_headers
    }

    fn message<'m>(&'m self, origin: Origin<'m>) -> Message<'m> {
        Message {
            origin,
            key: self.key(),
            value: self.value(),
            timestamp_ms: self.timestamp_ms(),
            headers: self,
        }
    }
}

impl enrich::Headers for Record<'_> {
    fn last(&self, name: &CStr) -> Option<&[u8]> {
        if self.headers.is_null() {
            return None;
        }
        let mut value = ptr::null();
        let mut size = 0;
        // SAFETY: the message holds the headers. If none matches, `value` stays null.
        unsafe {
            sys::rd_kafka_header_get_last(self.headers, name.as_ptr(), &mut value, &mut size);
            bytes(value, size)
        }
    }
}

/// # Safety
/// `start` is null, or points to `length` bytes that are live for `'a`.
pub(super) unsafe fn bytes<'a>(start: *const c_void, length: usize) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise.
    (!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start.cast(), length) })
}

/// A name and a value.
pub(crate) type Header<'a> = (&'a [u8], Option<&'a [u8]>);

/// # Safety
/// `list` is null, or is live and unchanged for `'a`.
unsafe fn entries<'a>(list: *const sys::rd_kafka_headers_t) -> impl Iterator<Item = Header<'a>> {
    // SAFETY: the caller's promise.
    let count = (!list.is_null()).then(|| unsafe { sys::rd_kafka_header_cnt(list) });
    (0..count.unwrap_or(0)).map(move |index| {
        let mut name = c"".as_ptr();
        let mut value = ptr::null();
        let mut size = 0;
        // SAFETY: the list holds both strings, and ends the name with a NUL.
        unsafe {
            sys::rd_kafka_header_get_all(list, index, &mut name, &mut value, &mut size);
            (CStr::from_ptr(name).to_bytes(), bytes(value, size))
        }
    })
}

/// A key, a value and headers that no consumer owns.
pub(crate) struct RecordContents {
    /// Points into `_bytes`. It is never given to librdkafka.
    body: sys::rd_kafka_message_t,
    _bytes: [Option<Vec<u8>>; 2],
    headers: Headers,
}

impl RecordContents {
    pub fn new(key: Option<&[u8]>, value: Option<&[u8]>, headers: &[Header<'_>]) -> Self {
        let bytes = [key, value].map(|bytes| bytes.map(Vec::from));
        let [key, value] = bytes.each_ref().map(|bytes| match bytes {
            Some(bytes) => (bytes.as_ptr().cast_mut().cast(), bytes.len()),
            None => (ptr::null_mut(), 0),
        });
        let body = sys::rd_kafka_message_t {
            err: RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR,
            rkt: ptr::null_mut(),
            partition: 0,
            payload: value.0,
            len: value.1,
            key: key.0,
            key_len: key.1,
            offset: 0,
            _private: ptr::null_mut(),
        };
        Self {
            body,
            _bytes: bytes,
            headers: Headers::of(headers),
        }
    }
}

/// A list of headers that we own.
pub(super) struct Headers(NonNull<sys::rd_kafka_headers_t>);

impl Headers {
    pub(super) fn new() -> Self {
        // SAFETY: the new list is ours.
        Self::own(unsafe { sys::rd_kafka_headers_new(2) })
    }

    pub(super) fn of(headers: &[Header<'_>]) -> Self {
        let mut list = Self::new();
        for (name, value) in headers {
            match value {
                Some(value) => list.add(name, value),
                // SAFETY: the list is ours, the name is copied, and a value may be null.
                None => unsafe {
                    let length = name.len() as isize;
                    sys::rd_kafka_header_add(
                        list.ptr(),
                        name.as_ptr().cast(),
                        length,
                        ptr::null(),
                        0,
                    );
                },
            }
        }
        list
    }

    fn own(list: *mut sys::rd_kafka_headers_t) -> Self {
        Self(NonNull::new(list).expect("librdkafka aborts when it is out of memory"))
    }

    /// Copies the headers of `source` in order, except those in `without`. `None` if it has none.
    #[inline]
    pub(super) fn inherit(source: &Record<'_>, without: &[impl AsRef<CStr>]) -> Option<Self> {
        // SAFETY: the record holds the inherited list, and the new one is ours.
        (!source.headers.is_null()).then(|| unsafe {
            let copy = sys::rd_kafka_headers_copy(source.headers);
            for name in without {
                sys::rd_kafka_header_remove(copy, name.as_ref().as_ptr());
            }
            Self::own(copy)
        })
    }

    pub(super) fn add(&mut self, name: &[u8], value: &[u8]) {
        // SAFETY: the list is ours, and both strings are copied. Lengths of slices fit an isize.
        unsafe {
            sys::rd_kafka_header_add(
                self.ptr(),
                name.as_ptr().cast(),
                name.len() as isize,
                value.as_ptr().cast(),
                value.len() as isize,
            );
        }
    }

    pub(super) fn ptr(&self) -> *mut sys::rd_kafka_headers_t {
        self.0.as_ptr()
    }
}

impl Drop for Headers {
    fn drop(&mut self) {
        // SAFETY: we own the list. A successful send forgets it instead.
        unsafe { sys::rd_kafka_headers_destroy(self.ptr()) }
    }
}
