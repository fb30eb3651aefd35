//! A topic's id, which tells it from an earlier topic of the same name.

use std::ffi::CString;
use std::ptr;
use std::time::Duration;

use rdkafka::ClientContext;
use rdkafka::bindings as sys;
use rdkafka::client::Client;

use super::handles::{self, Queue};

/// `None` if there is no answer within `wait`, no such topic, or a broker too old to give ids.
pub(crate) fn topic_id(
    client: &Client<impl ClientContext>,
    broker: i32,
    topic: &str,
    wait: Duration,
) -> Option<u128> {
    let name = CString::new(topic).ok()?;
    let client = client.native_ptr();
    // SAFETY: the client is live, and the new queue is ours. The request copies the names and the
    // options, and librdkafka aborts if it cannot allocate them.
    let answers = unsafe {
        let answers = Queue::own(sys::rd_kafka_queue_new(client))?;
        let names = sys::rd_kafka_TopicCollection_of_topic_names(&mut name.as_ptr(), 1);
        let kind = sys::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_DESCRIBETOPICS;
        let options = sys::rd_kafka_AdminOptions_new(client, kind);
        let millis = handles::millis(wait);
        sys::rd_kafka_AdminOptions_set_request_timeout(options, millis, ptr::null_mut(), 0);
        sys::rd_kafka_AdminOptions_set_broker(options, broker, ptr::null_mut(), 0);
        sys::rd_kafka_DescribeTopics(client, names, options, answers.ptr());
        sys::rd_kafka_AdminOptions_destroy(options);
        sys::rd_kafka_TopicCollection_destroy(names);
        answers
    };
    // librdkafka answers a request that times out too, so this wait is only a backstop.
    let event = answers.poll(2 * wait)?;
    let mut count = 0;
    // SAFETY: the result, its `count` descriptions and their ids live as long as the event.
    let halves = unsafe {
        let result = sys::rd_kafka_event_DescribeTopics_result(event.ptr()).as_ref()?;
        let descriptions = sys::rd_kafka_DescribeTopics_result_topics(result, &mut count);
        let description = (count == 1).then(|| *descriptions)?;
        let id = sys::rd_kafka_TopicDescription_topic_id(description);
        [
            sys::rd_kafka_Uuid_most_significant_bits(id),
            sys::rd_kafka_Uuid_least_significant_bits(id),
        ]
    };
    let [high, low] = halves.map(|half| u128::from(half as u64));
    Some(high << 64 | low).filter(|id| *id != 0)
}
