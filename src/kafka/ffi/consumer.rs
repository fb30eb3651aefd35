//! A consumer whose records arrive on their own queue, apart from the group's events.

use std::collections::HashMap;
use std::ffi::CString;
use std::ptr;
use std::time::Duration;

use rdkafka::TopicPartitionList;
use rdkafka::bindings as sys;
use rdkafka::consumer::{BaseConsumer, Consumer as _, ConsumerContext};
use rdkafka::error::RDKafkaErrorCode as Code;

use super::handles::{self, Queue};
use super::message::Message;
use super::token::Client;
use crate::kafka::types::Partition;

/// Fields drop in order, and the client must go last.
pub(crate) struct QueueConsumer<C: ConsumerContext> {
    forwarded: HashMap<Partition, Queue>,
    records: Queue,
    commits: Queue,
    client: Client<BaseConsumer<C>>,
}

impl<C: ConsumerContext> QueueConsumer<C> {
    pub fn new(client: Client<BaseConsumer<C>>) -> Option<Self> {
        // SAFETY: the client is live, and each new queue is ours.
        let queue = || unsafe { Queue::own(sys::rd_kafka_queue_new(client.client().native_ptr())) };
        Some(Self {
            forwarded: HashMap::new(),
            records: queue()?,
            commits: queue()?,
            client,
        })
    }

    pub fn client(&self) -> &BaseConsumer<C> {
        &self.client
    }

    fn native(&self) -> *mut sys::rd_kafka_t {
        self.client.client().native_ptr()
    }

    /// Sends a partition's records to our queue. This has to precede its assignment.
    pub fn forward(&mut self, partition: &Partition) -> Option<()> {
        let topic = CString::new(&*partition.topic).ok()?;
        // SAFETY: the client and both queues are live, and the partition's handle is ours.
        let queue = unsafe {
            let queue =
                sys::rd_kafka_queue_get_partition(self.native(), topic.as_ptr(), partition.number);
            let queue = Queue::own(queue)?;
            sys::rd_kafka_queue_forward(queue.ptr(), self.records.ptr());
            queue
        };
        self.forwarded.insert(partition.clone(), queue);
        Some(())
    }

    /// Appends up to `limit` messages to `list`. They must be dropped before this consumer is.
    pub fn consume(&self, list: &mut Vec<Message>, limit: usize, wait: Duration) {
        list.reserve(limit);
        // SAFETY: the list has room for `limit` more messages, and `Message` is a pointer.
        unsafe {
            let slots = list.spare_capacity_mut().as_mut_ptr();
            let millis = handles::millis(wait);
            let count =
                sys::rd_kafka_consume_batch_queue(self.records.ptr(), millis, slots.cast(), limit);
            list.set_len(list.len() + count.try_into().unwrap_or(0));
        }
    }

    /// The partition's low and high watermarks at the latest fetch.
    pub fn watermarks(&self, partition: &Partition) -> [Option<i64>; 2] {
        let Ok(topic) = CString::new(&*partition.topic) else {
            return [None; 2];
        };
        let client = self.native();
        let number = partition.number;
        let mut low = -1;
        let mut high = -1;
        // SAFETY: the client is live, and the call only writes the two numbers.
        unsafe {
            sys::rd_kafka_get_watermark_offsets(client, topic.as_ptr(), number, &mut low, &mut high)
        };
        [low, high].map(|offset| (offset >= 0).then_some(offset))
    }

    pub fn start_commit(&self, list: &TopicPartitionList) {
        let client = self.native();
        let queue = self.commits.ptr();
        // SAFETY: the client and queue are live, and the list is copied. The call fails only for
        // a consumer with no group.
        unsafe { sys::rd_kafka_commit_queue(client, list.ptr(), queue, None, ptr::null_mut()) };
    }

    /// The outcome of the oldest commit not yet reported. One failed partition fails it.
    pub fn commit_outcome(&self, wait: Duration) -> Option<Result<(), Code>> {
        let event = self.commits.poll(wait)?;
        // SAFETY: the list, if there is one, lives as long as the event and has `cnt` entries.
        let entries = unsafe {
            match sys::rd_kafka_event_topic_partition_list(event.ptr()).as_ref() {
                Some(list) if list.cnt > 0 => {
                    std::slice::from_raw_parts(list.elems, list.cnt as usize)
                }
                _ => &[],
            }
        };
        let mut codes = entries
            .iter()
            .map(|entry| entry.err.into())
            .chain([event.code()]);
        Some(
            codes
                .find(|code| *code != Code::NoError)
                .map_or(Ok(()), Err),
        )
    }
}
