//! A consumer whose records travel on a queue of their own, apart from the group's events.

use std::collections::HashMap;
use std::ffi::CString;
use std::ptr;
use std::time::Duration;

use rdkafka::TopicPartitionList;
use rdkafka::bindings as sys;
use rdkafka::consumer::{BaseConsumer, Consumer as _, ConsumerContext};
use rdkafka::error::RDKafkaErrorCode as Code;

use super::handles::{self, Queue};
use super::record::{self, Record};
use super::token::Client;
use crate::kafka::Window;
use crate::kafka::fetch_size::FetchSize;
use crate::kafka::partition::Partition;
use crate::prefetch::{AHEAD, prefetch};

/// Records per read: enough to spread the cost of a clock read, few enough to stay in cache.
const BATCH: usize = 256;

/// A record, or an error, that we own.
#[repr(transparent)]
pub(in crate::kafka) struct Message(*mut sys::rd_kafka_message_t);

impl Message {
    fn get(&self) -> &sys::rd_kafka_message_t {
        // SAFETY: it is live until we drop it.
        unsafe { &*self.0 }
    }

    /// Equal for the messages of one partition, and cheaper than its name. `None` for an error
    /// that concerns no partition.
    pub fn place(&self) -> Option<(usize, i32)> {
        let message = self.get();
        (!message.rkt.is_null()).then(|| (message.rkt.addr(), message.partition))
    }

    pub fn partition(&self) -> Option<Partition> {
        let (_, number) = self.place()?;
        // SAFETY: a message holds its topic, and this one has a topic.
        let topic = unsafe { handles::text(sys::rd_kafka_topic_name(self.get().rkt)) };
        Some(Partition::new(&topic, number))
    }

    pub fn offset(&self) -> i64 {
        self.get().offset
    }

    /// The text of an error, or else the record's value.
    fn value(&self) -> &[u8] {
        // SAFETY: the message holds these bytes.
        unsafe { record::bytes(self.get().payload, self.get().len) }.unwrap_or_default()
    }

    pub fn record(&self) -> Result<Record<'_>, Code> {
        match Code::from(self.get().err) {
            // SAFETY: a consumed record has a topic, and lives as long as `self`.
            Code::NoError => Ok(unsafe { Record::new(self.0) }),
            code => Err(code),
        }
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

/// Fields drop in order, and the client must go last.
pub(in crate::kafka) struct BatchConsumer<C: ConsumerContext> {
    /// The rest of the current batch, last to first.
    batch: Vec<Message>,
    /// Whether all of the batch has been shown by `look_ahead`.
    is_previewed: bool,
    fetch_size: Option<FetchSize>,
    forwarded: HashMap<Partition, Queue>,
    records: Queue,
    commits: Queue,
    client: Client<BaseConsumer<C>>,
}

impl<C: ConsumerContext> BatchConsumer<C> {
    pub fn new(client: Client<BaseConsumer<C>>, fetch_size: Option<FetchSize>) -> Option<Self> {
        // SAFETY: the client is live, and each new queue is ours.
        let queue = || unsafe { Queue::own(sys::rd_kafka_queue_new(client.client().native_ptr())) };
        Some(Self {
            batch: Vec::with_capacity(BATCH),
            is_previewed: false,
            fetch_size,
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

    pub fn limit_memory(&mut self, bytes: usize) {
        if let Some(size) = &mut self.fetch_size {
            size.limit_memory(self.client.client(), bytes);
        }
    }

    /// Takes the next batch unless part of one is unread.
    pub fn fetch(&mut self, wait: Duration) {
        // Asked to wait for a whole batch, librdkafka would sit on the records it has.
        self.take(BATCH, Duration::ZERO);
        if !wait.is_zero() {
            self.take(1, wait);
        }
    }

    fn take(&mut self, limit: usize, wait: Duration) {
        if !self.batch.is_empty() {
            return;
        }
        let mut batch = std::mem::take(&mut self.batch);
        self.append(&mut batch, limit, wait);
        batch.reverse();
        self.batch = batch;
        self.is_previewed = false;
    }

    fn append(&mut self, list: &mut Vec<Message>, limit: usize, wait: Duration) -> usize {
        list.reserve(limit);
        // SAFETY: the list has room for `limit` more messages, and `Message` is a pointer.
        let count = unsafe {
            let (slots, millis) = (
                list.spare_capacity_mut().as_mut_ptr(),
                handles::millis(wait),
            );
            let count =
                sys::rd_kafka_consume_batch_queue(self.records.ptr(), millis, slots.cast(), limit);
            let count = count.try_into().unwrap_or(0);
            list.set_len(list.len() + count);
            count
        };
        if let Some(size) = &mut self.fetch_size {
            for message in &list[list.len() - count..] {
                size.follow(self.client.client(), message.value());
            }
        }
        count
    }

    /// Lengthens the batch by what has been fetched, and shows each of its messages once.
    pub fn look_ahead(&mut self, preview: impl FnMut(&Message)) {
        /// Few, since one message can be large.
        const STEP: usize = 16;

        let size = |message: &Message| message.get().len;
        let (mut window, mut later) = (Window::default(), Vec::new());
        self.batch.iter().for_each(|held| window.add(size(held)));
        while !window.is_full()
            && let count @ 1.. = self.append(&mut later, STEP, Duration::ZERO)
        {
            let new = later.iter().rev().take(count);
            new.for_each(|message| window.add(size(message)));
        }
        let is_shown = std::mem::replace(&mut self.is_previewed, true);
        let held = if is_shown { &[] } else { &self.batch[..] };
        held.iter().rev().chain(&later).for_each(preview);
        self.batch.splice(..0, later.into_iter().rev());
    }

    pub fn peek(&self) -> Option<&Message> {
        self.batch.last()
    }

    pub fn advance(&mut self) {
        self.batch.pop();
        if let Some(later) = self.batch.iter().nth_back(AHEAD) {
            let value = later.value();
            prefetch(value, 0, value.len());
        }
    }

    /// Drops what the batch holds of some partitions.
    pub fn discard(&mut self, is_unwanted: impl Fn(&Partition) -> bool) {
        (self.batch).retain(|message| message.partition().is_none_or(|p| !is_unwanted(&p)));
    }

    /// The partition's low and high watermarks at the latest fetch.
    pub fn watermarks(&self, partition: &Partition) -> [Option<i64>; 2] {
        let Ok(topic) = CString::new(&*partition.topic) else {
            return [None; 2];
        };
        let (client, number) = (self.native(), partition.number);
        let (mut low, mut high) = (-1, -1);
        // SAFETY: the client is live, and the call only writes the two numbers.
        unsafe {
            sys::rd_kafka_get_watermark_offsets(client, topic.as_ptr(), number, &mut low, &mut high)
        };
        [low, high].map(|offset| (offset >= 0).then_some(offset))
    }

    pub fn start_commit(&self, list: &TopicPartitionList) {
        let (client, queue) = (self.native(), self.commits.ptr());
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
        let mut codes = (entries.iter().map(|entry| entry.err.into())).chain([event.code()]);
        Some(
            codes
                .find(|code| *code != Code::NoError)
                .map_or(Ok(()), Err),
        )
    }
}
