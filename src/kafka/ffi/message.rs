//! An item of a consumer's record queue.

use rdkafka::bindings as sys;
use rdkafka::error::RDKafkaErrorCode as Code;

use super::handles;
use super::record::{self, Record};
use crate::kafka::types::Partition;

/// The address of a topic's handle, and a partition's number. It is valid only within one client.
pub(crate) type PartitionKey = (usize, i32);

/// A record, or an error, that we own.
#[repr(transparent)]
pub(crate) struct Message(*mut sys::rd_kafka_message_t);

// SAFETY: a message may be destroyed on any thread.
unsafe impl Send for Message {}

impl Message {
    fn get(&self) -> &sys::rd_kafka_message_t {
        // SAFETY: it is live until we drop it.
        unsafe { &*self.0 }
    }

    /// Identifies the partition more cheaply than its name does. `None` for an error that concerns
    /// no partition.
    pub fn partition_key(&self) -> Option<PartitionKey> {
        let message = self.get();
        (!message.rkt.is_null()).then(|| (message.rkt.addr(), message.partition))
    }

    pub fn partition(&self) -> Option<Partition> {
        let (_, number) = self.partition_key()?;
        // SAFETY: a message holds its topic, and this one has a topic.
        let topic = unsafe { handles::text(sys::rd_kafka_topic_name(self.get().rkt)) };
        Some(Partition::new(&topic, number))
    }

    pub fn offset(&self) -> i64 {
        self.get().offset
    }

    /// The text of an error, or else the record's value.
    pub fn value(&self) -> &[u8] {
        // SAFETY: the message holds these bytes.
        unsafe { record::bytes(self.get().payload, self.get().len) }.unwrap_or_default()
    }

    pub fn record(&self) -> Result<Record<'_>, Code> {
        match self.code() {
            // SAFETY: a consumed record has a topic, and lives as long as `self`.
            Code::NoError => Ok(unsafe { Record::new(self.0) }),
            code => Err(code),
        }
    }

    /// [`Code::NoError`] for a record.
    pub fn code(&self) -> Code {
        self.get().err.into()
    }

    pub fn error_text(&self) -> String {
        // SAFETY: the text lives as long as the message.
        unsafe { handles::text(sys::rd_kafka_message_errstr(self.0)) }.into_owned()
    }
}

impl Drop for Message {
    fn drop(&mut self) {
        // SAFETY: we own the message.
        unsafe { sys::rd_kafka_message_destroy(self.0) }
    }
}
