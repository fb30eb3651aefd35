//! A producer that sends through topic handles and polls its event queue directly.

use std::borrow::Cow;
use std::ffi::CString;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::time::Duration;

use lakekey_core::enrich::OutputRecord;
use rdkafka::bindings::{self as sys, rd_kafka_vtype_t::*};
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::producer::{BaseProducer, Producer as _, ProducerContext};

use super::buffered::BufferedRecord;
use super::handles::{self, Event, Queue};
use super::record::{Header, Headers, Record};
use super::token::Client;

struct Topic(NonNull<sys::rd_kafka_topic_t>);

// SAFETY: librdkafka's handles may be used from any thread.
unsafe impl Send for Topic {}

impl Drop for Topic {
    fn drop(&mut self) {
        // SAFETY: we own the handle.
        unsafe { sys::rd_kafka_topic_destroy(self.0.as_ptr()) }
    }
}

/// An event from the producer's queue.
pub(crate) enum ProducerEvent<'a> {
    Delivered {
        token: usize,
        offset: i64,
    },
    Failed {
        token: usize,
        report: FailureReport<'a>,
    },
    Error(Code, &'a str),
    Log(RDKafkaLogLevel, &'a str, &'a str),
}

/// A failed delivery report.
pub(crate) struct FailureReport<'a> {
    pub code: Code,
    /// The broker's error message, if any.
    pub detail: Cow<'a, str>,
    pub topic: Cow<'a, str>,
    pub partition: i32,
    /// Whether its batch held no other record.
    pub is_alone: bool,
    pub is_possibly_persisted: bool,
}

/// Fields drop in order, and the client must go last.
pub(crate) struct TokenProducer<C: ProducerContext> {
    topics: Vec<Topic>,
    events: Queue,
    client: Arc<Client<BaseProducer<C>>>,
}

impl<C: ProducerContext<DeliveryOpaque = usize>> TokenProducer<C> {
    pub fn new(client: Client<BaseProducer<C>>) -> Option<Self> {
        let native = client.client().native_ptr();
        Some(Self {
            topics: Vec::new(),
            // SAFETY: the client is live, and the new handle is ours.
            events: unsafe { Queue::own(sys::rd_kafka_queue_get_main(native)) }?,
            client: Arc::new(client),
        })
    }

    pub fn client(&self) -> &Arc<Client<BaseProducer<C>>> {
        &self.client
    }

    fn native(&self) -> *mut sys::rd_kafka_t {
        self.client.client().native_ptr()
    }

    /// Returns the topic's index.
    pub fn open(&mut self, name: &str) -> Option<usize> {
        let name = CString::new(name).ok()?;
        // SAFETY: the client is live, and the new handle is ours.
        let topic =
            unsafe { sys::rd_kafka_topic_new(self.native(), name.as_ptr(), ptr::null_mut()) };
        self.topics.push(Topic(NonNull::new(topic)?));
        Some(self.topics.len() - 1)
    }

    pub fn topic_name(&self, topic: usize) -> Cow<'_, str> {
        // SAFETY: the name lives as long as the handle.
        unsafe { handles::text(sys::rd_kafka_topic_name(self.topics[topic].0.as_ptr())) }
    }

    pub fn send(
        &self,
        topic: usize,
        record: &OutputRecord<'_>,
        source: Option<&Record<'_>>,
        token: usize,
    ) -> Result<(), Code> {
        let inherited = source.and_then(|source| Headers::inherit(source, record.removed_headers));
        let mut headers = inherited.unwrap_or_else(Headers::new);
        for (name, value) in record.added_headers.iter().flatten() {
            headers.add(name.to_bytes(), value);
        }
        self.enqueue(topic, record, headers, token)
            .map_err(|(code, _)| code)
    }

    /// Sends the record with `headers` in place of its own.
    pub fn send_with(
        &self,
        topic: usize,
        record: &OutputRecord<'_>,
        headers: &[Header<'_>],
        token: usize,
    ) -> Result<(), Code> {
        self.enqueue(topic, record, Headers::of(headers), token)
            .map_err(|(code, _)| code)
    }

    #[inline]
    pub fn send_buffered(
        &self,
        (topic, partition): (usize, u32),
        record: &mut BufferedRecord,
        buffer: &[u8],
        token: usize,
    ) -> Result<(), Code> {
        record.try_send(partition, buffer, |record, headers| {
            self.enqueue(topic, record, headers, token)
        })
    }

    #[inline]
    fn enqueue(
        &self,
        topic: usize,
        record: &OutputRecord<'_>,
        headers: Headers,
        token: usize,
    ) -> Result<(), (Code, Headers)> {
        let parts =
            |bytes: Option<&[u8]>| bytes.map_or((ptr::null(), 0), |b| (b.as_ptr(), b.len()));
        let key = parts(record.key);
        let value = parts(record.value);
        // SAFETY: each tag is followed by the C types that rdkafka.h gives for it. Key and value
        // are copied, and the token is never read as a pointer.
        let outcome = unsafe {
            sys::rd_kafka_producev(
                self.native(),
                RD_KAFKA_VTYPE_RKT,
                self.topics[topic].0.as_ptr(),
                RD_KAFKA_VTYPE_PARTITION,
                record.partition as i32,
                RD_KAFKA_VTYPE_MSGFLAGS,
                sys::RD_KAFKA_MSG_F_COPY,
                RD_KAFKA_VTYPE_KEY,
                key.0,
                key.1,
                RD_KAFKA_VTYPE_VALUE,
                value.0,
                value.1,
                RD_KAFKA_VTYPE_TIMESTAMP,
                record.timestamp_ms.unwrap_or(0),
                RD_KAFKA_VTYPE_HEADERS,
                headers.ptr(),
                RD_KAFKA_VTYPE_OPAQUE,
                ptr::without_provenance_mut::<()>(token),
                RD_KAFKA_VTYPE_END,
            )
        };
        match Code::from(outcome) {
            Code::NoError => {
                // The queued record owns its headers now.
                std::mem::forget(headers);
                Ok(())
            }
            code => Err((code, headers)),
        }
    }

    pub fn flush_now(&self) {
        // SAFETY: the client is live. A flush that returns at once ends before the broker threads
        // have seen it, so this one lasts a millisecond.
        unsafe { sys::rd_kafka_flush(self.native(), 1) };
    }

    pub fn purge_queue(&self) {
        let flags = sys::RD_KAFKA_PURGE_F_QUEUE | sys::RD_KAFKA_PURGE_F_NON_BLOCKING;
        // SAFETY: the client is live.
        unsafe { sys::rd_kafka_purge(self.native(), flags) };
    }

    /// Passes on every event that has arrived, waiting up to `wait` for the first.
    pub fn poll(&self, mut wait: Duration, mut take: impl FnMut(ProducerEvent<'_>)) {
        while let Some(event) = self.events.poll(std::mem::take(&mut wait)) {
            if event.kind() == sys::RD_KAFKA_EVENT_DR {
                reports(&event, &mut take);
            } else if event.kind() == sys::RD_KAFKA_EVENT_ERROR {
                take(ProducerEvent::Error(event.code(), &event.reason()));
            } else if let Some((level, facility, line)) = event.log() {
                let level = match level <= RDKafkaLogLevel::Warning as i32 {
                    true => RDKafkaLogLevel::Warning,
                    false => RDKafkaLogLevel::Debug,
                };
                take(ProducerEvent::Log(level, &facility, &line));
            }
        }
    }
}

/// The delivery reports of one batch.
fn reports(event: &Event, take: &mut impl FnMut(ProducerEvent<'_>)) {
    // SAFETY: the event is live.
    let is_alone = unsafe { sys::rd_kafka_event_message_count(event.ptr()) } == 1;
    // SAFETY: each message lives as long as the event.
    while let Some(message) = unsafe { sys::rd_kafka_event_message_next(event.ptr()).as_ref() } {
        let token = message._private.addr();
        take(match Code::from(message.err) {
            Code::NoError => ProducerEvent::Delivered {
                token,
                offset: message.offset,
            },
            code => {
                // SAFETY: a produced message holds its topic and its error text.
                let report = unsafe {
                    FailureReport {
                        code,
                        detail: handles::text(sys::rd_kafka_message_produce_errstr(message)),
                        topic: handles::text(sys::rd_kafka_topic_name(message.rkt)),
                        partition: message.partition,
                        is_alone,
                        is_possibly_persisted: sys::rd_kafka_message_status(message)
                            != sys::rd_kafka_msg_status_t::RD_KAFKA_MSG_STATUS_NOT_PERSISTED,
                    }
                };
                ProducerEvent::Failed { token, report }
            }
        });
    }
}
